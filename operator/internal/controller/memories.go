package controller

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// memories has an entry only for a job that is being handled or has something to remember.
// A memory is used by one pass at a time, so only the table needs the lock.
type memories struct {
	mu      sync.Mutex
	entries map[client.ObjectKey]*memoryEntry
}

type memoryEntry struct {
	memory
	deletions []client.Object
	// While a pass has the memory, what the cache shows waits in cached.
	inUse  bool
	cached []client.Object
}

func (t *memories) open(key client.ObjectKey) *memory {
	t.mu.Lock()
	defer t.mu.Unlock()
	entry := t.entry(key)
	entry.inUse = true
	return &entry.memory
}

func (t *memories) entry(key client.ObjectKey) *memoryEntry {
	if t.entries == nil {
		t.entries = map[client.ObjectKey]*memoryEntry{}
	}
	if t.entries[key] == nil {
		t.entries[key] = &memoryEntry{memory: newMemory()}
	}
	return t.entries[key]
}

func newMemory() memory {
	return memory{
		known: map[childKey]sighting{}, deleted: map[types.UID]int64{}, gone: sets.New[types.UID](),
		unchangeable: map[types.UID]time.Time{}, lastSeen: map[string]*corev1.Pod{},
	}
}

func (t *memories) close(key client.ObjectKey, m *memory) {
	t.mu.Lock()
	defer t.mu.Unlock()
	entry := t.entries[key]
	for _, o := range entry.cached {
		m.forgetCached(o)
	}
	entry.inUse, entry.cached = false, nil
	if m.empty() && len(entry.deletions) == 0 {
		delete(t.entries, key)
	}
}

// sawCached does not wait for the job's next pass, or a burst of jobs would be in memory twice.
func (t *memories) sawCached(key client.ObjectKey, o client.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch entry := t.entries[key]; {
	case entry == nil:
	case entry.inUse:
		entry.cached = append(entry.cached, o)
	default:
		entry.forgetCached(o)
	}
}

// sawDeletion is followed by a pass for the job.
func (t *memories) sawDeletion(key client.ObjectKey, o client.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	entry := t.entry(key)
	entry.deletions = append(entry.deletions, o)
}

func (t *memories) hasDeletions(key client.ObjectKey) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.entries[key].deletions) > 0
}

func (t *memories) takeDeletions(key client.ObjectKey) []client.Object {
	t.mu.Lock()
	defer t.mu.Unlock()
	entry := t.entries[key]
	deletions := entry.deletions
	entry.deletions = nil
	return deletions
}
