// Package role names the programs that a binary starts copies of itself as. They are not for users.
package role

// Internal is the first argument of such a copy, and its role the second.
const Internal = "internal"

// The roles. Package conformance has the program of each.
const (
	Etcd     = "etcd"
	Faketf   = "faketf"
	Launcher = "launcher"
	Operator = "operator"
	Shard    = "shard"
)

// Command returns the command line that runs the binary at self in a role.
func Command(self, role string) []string { return []string{self, Internal, role} }
