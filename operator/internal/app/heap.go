package app

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is the least that the heap may grow between collections. Go lets it double, so the few
// megabytes of a small cluster would be collected many times a second in a burst.
const headroom = 16 << 20

// keepHeadroom sets the collector's pace now and after every collection.
func keepHeadroom() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), func(struct{}) { keepHeadroom() }, struct{}{})
}

func gcPercent(live uint64) int {
	const smallestHeap = 4 << 20 // the runtime's own floor, which it scales by the percentage
	return max(100, int(100*headroom/max(live, smallestHeap)))
}
