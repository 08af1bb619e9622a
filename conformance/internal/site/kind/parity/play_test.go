//go:build engine && linux

package parity

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// play is one pod on one site, and every state that it has had.
type play struct {
	*site
	t        *testing.T
	nodeName string
	// kubelet is the same story on kind, which is told first. It is nil there.
	kubelet *play
	g       *WithT
	ctx     context.Context
	pod     *corev1.Pod

	mu     sync.Mutex
	states []string
	// rests are the states that until has found, and seen is where its next search begins.
	rests []string
	seen  int
}

func (s *site) newPlay(t *testing.T, pod *corev1.Pod, node string) *play {
	p := &play{site: s, t: t, g: NewWithT(t), ctx: t.Context(), pod: pod, nodeName: node}
	p.g.SetDefaultEventuallyTimeout(patience)
	p.g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	return p
}

func (p *play) start() {
	pods, pod := p.api.CoreV1().Pods(p.namespace), p.pod
	created, err := pods.Create(p.ctx, pod, metav1.CreateOptions{})
	p.g.Expect(err).NotTo(HaveOccurred())
	p.states = []string{describe(created)}
	changes, err := pods.Watch(p.ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + pod.Name, ResourceVersion: created.ResourceVersion})
	p.g.Expect(err).NotTo(HaveOccurred())
	go func() {
		for change := range changes.ResultChan() {
			state := gone
			if pod, ok := change.Object.(*corev1.Pod); !ok {
				return
			} else if change.Type != watch.Deleted {
				state = describe(pod)
			}
			p.mu.Lock()
			p.states = slices.Compact(append(p.states, state))
			p.mu.Unlock()
		}
	}()
}

func (p *play) history() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.states)
}

// until waits for the next state that has all the words. It is one that both nodes must show, alike in every other word too.
func (p *play) until(words ...string) {
	p.g.Eventually(func() bool {
		states := p.history()
		i := slices.IndexFunc(states[p.seen:], func(state string) bool { return hasAll(state, words) })
		if i >= 0 {
			p.rests, p.seen = append(p.rests, states[p.seen+i]), p.seen+i+1
		}
		return i >= 0
	}).Should(BeTrue(), func() string { return fmt.Sprintf("no state has %v:\n%s", words, strings.Join(p.history(), "\n")) })
}

// hasAll takes a word such as "a|b" for either.
func hasAll(state string, words []string) bool {
	present := func(word string) bool { return slices.Contains(strings.Fields(state), word) }
	for _, word := range words {
		if !slices.ContainsFunc(strings.Split(word, "|"), present) {
			return false
		}
	}
	return true
}

// serving returns once a container's faketf has set up its signals.
func (p *play) serving(container string) (control faketf.Control) {
	p.g.Eventually(func() (err error) {
		if control, err = p.control(p.pod.Name, container, ports[container]); err == nil {
			_, err = control.State(p.ctx)
		}
		return err
	}).Should(Succeed())
	return control
}

var unequal = regexp.MustCompile(`\d|\w+://\w+`)

// readLogs adds what an operator gets for the last line of the log to what both nodes must show.
func (p *play) readLogs() {
	for _, previous := range []bool{false, true} {
		options := &corev1.PodLogOptions{Container: app, Previous: previous, Timestamps: true, TailLines: new(int64(1)), LimitBytes: new(int64(42))}
		result := p.api.CoreV1().Pods(p.namespace).GetLogs(p.pod.Name, options).Do(p.ctx)
		text, _ := result.Raw()
		if err := result.Error(); err != nil {
			text = []byte(err.Error())
		}
		p.rests = append(p.rests, fmt.Sprintf("log, previous=%t: %s", previous, unequal.ReplaceAll(text, []byte("#"))))
	}
}

func (p *play) exit(container string, code int) {
	p.g.Expect(p.serving(container).Inject(p.ctx, faketf.Fault{Action: faketf.Exit, Code: code})).To(Succeed())
}

func (p *play) delete() {
	p.g.Expect(p.api.CoreV1().Pods(p.namespace).Delete(p.ctx, p.pod.Name, metav1.DeleteOptions{})).To(Succeed())
}

func (p *play) evictThroughAPI() {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: p.pod.Name}}
	p.g.Expect(p.api.CoreV1().Pods(p.namespace).EvictV1(p.ctx, eviction)).To(Succeed())
}

func (p *play) createConfigMap(name string) {
	_, err := p.api.CoreV1().ConfigMaps(p.namespace).Create(p.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	p.g.Expect(err).NotTo(HaveOccurred())
}

func (p *play) patch(merge string) {
	_, err := p.api.CoreV1().Pods(p.namespace).Patch(p.ctx, p.pod.Name, types.MergePatchType, []byte(merge), metav1.PatchOptions{})
	p.g.Expect(err).NotTo(HaveOccurred())
}
