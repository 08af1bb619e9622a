package diagnose

import (
	"fmt"
	"strings"

	. "github.com/onsi/gomega"
)

// cluster writes small dumps of the job j, which was created an hour before they were taken.
type cluster []string

const (
	born       = "namespace: n1, creationTimestamp: '2026-01-01T00:00:00Z'"
	early      = "'2026-01-01T00:10:00Z'"
	isRunning  = "conditions: [{type: Running, status: 'True'}]"
	runs       = "phase: Running, containerStatuses: [{name: tensorflow, state: {running: {startedAt: '2026-01-01T00:00:01Z'}}}]"
	ourLedger  = "{type: Ledger, status: 'True'}, "
	aService   = "{kind: Service, metadata: {name: other, namespace: n1}}"
	kueueLabel = "labels: {kueue.x-k8s.io/queue-name: q}, "
)

func job(spec, status string) cluster {
	return cluster{fmt.Sprintf("{kind: TFJob, metadata: {name: j, uid: u, %s}, spec: {%s}, status: {%s}}", born, spec, status), aService}
}

func (c cluster) pod(replica, spec, status string) cluster {
	const owner = "ownerReferences: [{kind: TFJob, name: j, uid: u}]"
	return append(c, fmt.Sprintf("{kind: Pod, metadata: {name: j-%s, %s, %s}, spec: {%s}, status: {%s}}", replica, owner, born, spec, status))
}

func (c cluster) event(kind, name, fields string) cluster {
	return append(c, fmt.Sprintf("{kind: Event, metadata: {name: e%d, namespace: n1}, involvedObject: {kind: %s, name: %s}, %s}", len(c),
		kind, name, fields))
}

func (c cluster) queued(workload string) cluster {
	c[0] = strings.Replace(c[0], "name: j, ", "name: j, "+kueueLabel, 1)
	return append(c, "{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, "+workload+"}")
}

// lost adds the ConfigMap of the attempts, with worker-0 lost at each of some minutes.
func (c cluster) lost(cause string, minutes ...int) cluster {
	data := `summary: "{version: 1, summary: some losses}"`
	for i, minute := range minutes {
		data += fmt.Sprintf(`, attempt-%06d: "{at: '2026-01-01T00:%02d:00Z', pod: j-worker-0, node: a, cause: %s}"`, i, minute, cause)
		data += fmt.Sprintf(`, attempt-%06d.log: "Traceback (most recent call last):\nKeyError: %d\nbye\n"`, i, i)
	}
	const meta = "name: j-attempts, namespace: n1, ownerReferences: [{kind: TFJob, name: j, uid: u}]"
	return append(c, "{kind: ConfigMap, metadata: {"+meta+"}, data: {"+data+"}}")
}

// diagnose reads the objects as one list, followed by some text.
func (c cluster) diagnose(g Gomega, text string) Result {
	return diagnose(g, at(g, "2026-01-01T01:00:00Z"), "{kind: List, items: ["+strings.Join(c, ", ")+"]}\n"+text)
}

func exited(phase string, code int) string {
	return fmt.Sprintf("phase: %s, containerStatuses: [{name: tensorflow, state: {terminated: {exitCode: %d, finishedAt: %s}}}]", phase,
		code, early)
}

func ended(verdict, more string) string {
	return fmt.Sprintf("completionTime: %s, conditions: [%s{type: %s, status: 'True'}]", early, more, verdict)
}

// madeAt moves the creation of the last object to a minute of the hour.
func (c cluster) madeAt(minute int) cluster {
	c[len(c)-1] = strings.Replace(c[len(c)-1], "T00:00:00Z", fmt.Sprintf("T00:%02d:00Z", minute), 1)
	return c
}

func (c cluster) told(reason, message string, count, minute int) cluster {
	return c.event("TFJob", "j", fmt.Sprintf("reason: %s, message: '%s', count: %d, lastTimestamp: '2026-01-01T00:%02d:00Z'",
		reason, message, count, minute))
}
