package tfconfig

import "testing"

func FuzzParse(f *testing.F) {
	f.Add(`{"cluster":{"ps":["a:1"],"worker":["b:1","c:1"]},"task":{"type":"worker","index":1},"environment":"cloud"}`)
	f.Add(`{"sparseCluster":{"worker":{"3":"b:1"},"ps":null},"task":{"type":"worker","index":"3"}}`)
	f.Add(`{"task":{"index":-1}}`)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse(text)
		if err != nil {
			return
		}
		if c.Task.Index < 0 {
			t.Fatalf("accepted %s", c.Task)
		}
		for _, task := range c.Cluster.Tasks(Chief, Worker, PS) {
			if _, err := c.Cluster.Address(task); err != nil {
				t.Fatal(err)
			}
		}
	})
}
