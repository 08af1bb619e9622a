package controller

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func pod(uid types.UID, version string) client.Object {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "p", UID: uid, ResourceVersion: version}}
}

func TestMemoryCorrectsALateCache(t *testing.T) {
	wrote := func(v verb, err error) func(*memory) {
		return func(m *memory) { _, _ = remember(m, []*write{{verb: v, object: pod("new", "10"), err: err}}) }
	}
	created := wrote(verbCreate, nil)
	for _, tc := range []struct {
		name         string
		before       func(*memory)
		cached, live []client.Object
		want         []string
	}{
		{name: "a creation shows at once", before: created, want: []string{"new@10"}},
		{name: "over its predecessor", before: created, cached: []client.Object{pod("old", "9")}, want: []string{"new@10"}},
		{name: "until the cache is newer", before: created, cached: []client.Object{pod("new", "11")}, want: []string{"new@11"}},
		{name: "or has seen it go", before: func(m *memory) { created(m); m.forgetDeleted([]client.Object{pod("new", "11")}) }},
		{name: "or it turns out gone", before: func(m *memory) {
			m.known[keyOf(pod("", ""))] = sighting{object: pod("new", "10"), checkAt: time.Now()}
		}},
		{name: "a deletion shows at once", before: wrote(verbDelete, nil), cached: []client.Object{pod("new", "10")}, want: []string{"new@10 deleted"}},
		{name: "a version that is refused as old is looked up", before: wrote(verbDelete, apierrors.NewConflict(corev1.Resource("pods"), "p", nil)),
			cached: []client.Object{pod("new", "10")}, live: []client.Object{pod("new", "12")}, want: []string{"new@12"}},
		{name: "a lost reply is looked up", before: wrote(verbCreate, errors.New("EOF")), live: []client.Object{pod("new", "12")}, want: []string{"new@12"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			m := newMemory()
			tc.before(&m)
			children, err := m.correct(t.Context(), fake.NewClientBuilder().WithObjects(tc.live...).Build(), tc.cached)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, o := range children {
				text := string(o.GetUID()) + "@" + o.GetResourceVersion()
				if o.GetDeletionTimestamp() != nil {
					text += " deleted"
				}
				got = append(got, text)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestCopyIsDroppedOnlyOnceTheCacheHasIt(t *testing.T) {
	key := client.ObjectKey{Namespace: "ns", Name: "j"}
	for name, tc := range map[string]struct {
		cached  client.Object
		dropped bool
	}{
		"the same version": {pod("new", "10"), true},
		"a later version":  {pod("new", "11"), true},
		"an older version": {pod("new", "9"), false},
		"a namesake":       {pod("other", "11"), false},
	} {
		var during, after memories
		m := during.open(key)
		during.sawCached(key, tc.cached) // the watch can be faster than the reply
		m.saw(pod("new", "10"))
		during.close(key, m)

		m = after.open(key)
		m.saw(pod("new", "10"))
		after.close(key, m)
		after.sawCached(key, tc.cached)

		if a, b := len(during.open(key).known) == 0, len(after.open(key).known) == 0; a != tc.dropped || b != tc.dropped {
			t.Errorf("%s: dropped if seen during the pass: %t, if after: %t, want %t", name, a, b, tc.dropped)
		}
	}
}
