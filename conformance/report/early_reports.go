package report

// earlyInvariants are those of the reports that list none.
var earlyInvariants = []string{
	"counts-match-pods", "foreign-objects-untouched", "lifecycle-condition-last", "nothing-created-after-verdict",
	"nothing-created-while-deleting", "nothing-created-while-suspended", "one-live-pod-per-replica", "operator-never-crashes",
	"quiet-once-settled", "single-verdict", "verdict-never-revoked",
}
