package trainer

import "testing"

func FuzzParseMembership(f *testing.F) {
	f.Add(`{"version":1,"generation":3,"members":[{"index":0,"address":"a:1","since":1},{"index":1,"address":"b:1","since":3}]}`)
	f.Add(`{"version":1,"members":[{"index":0,"address":"a:1"},{"index":0,"address":"b:1"}]}`)
	f.Add(`{"version":2}`)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := parseMembership([]byte(text))
		indexes := map[int]bool{}
		for _, one := range m.Members {
			indexes[one.Index] = true
		}
		if err == nil && (m.Version != membershipVersion || len(indexes) != len(m.Members)) {
			t.Fatalf("accepted %+v", m)
		}
	})
}
