package specs

import (
	"fmt"
	"regexp"
	"strings"

	. "github.com/onsi/gomega"

	. "github.com/tfjoblab/tfjoblab/conformance/internal/scenario"
	"github.com/tfjoblab/tfjoblab/conformance/internal/tfjob"
)

// dns is what a pod can resolve: a Service by its name alone, or followed by as much of NAMESPACE.svc.DOMAIN as one likes.
type dns struct {
	namespace string
	// domain is a regular expression.
	domain string
}

// anyDomain leaves the cluster's domain to hardcoded-cluster-domain.
func anyDomain(s *Scenario) dns { return dns{s.Namespace, `[^:]+`} }

// shorten rewrites each address that resolves as SERVICE:PORT.
func (d dns) shorten(addresses map[int]string) map[int]string {
	resolving := regexp.MustCompile(`^([^.:]+)\.` + d.namespace + `(?:\.svc(?:\.` + d.domain + `\.?)?)?(:\d+)$`)
	short := map[int]string{}
	for index, address := range addresses {
		short[index] = resolving.ReplaceAllString(address, "$1$2")
	}
	return short
}

// addresses gives the short addresses of the first n replicas of a role of the job "train".
func addresses(role string, n, port int) map[int]string {
	all := map[int]string{}
	for i := range n {
		all[i] = fmt.Sprintf("train-%s-%d:%d", role, i, port)
	}
	return all
}

// tell holds if a replica's TF_CONFIG lists exactly the n replicas of a role, in order and on that port.
func (d dns) tell(replica, role string, n, port int) Matcher {
	want := addresses(role, n, port)
	return Have(fmt.Sprintf("told %s addresses for %s that lead to %s", replica, role, Plain(want)), func(s Snapshot) map[int]string {
		return d.shorten(s.TFConfig(replica).Addresses(role))
	}, Equal(want))
}

// tellOf holds if a replica's TF_CONFIG has the address of another, or its own, at the right index.
// It also reads sparseCluster, so as to leave that fault to sparse-config-wrong-key.
func (d dns) tellOf(replica, role string, index int) Matcher {
	want := addresses(role, index+1, 2222)[index]
	return Have(fmt.Sprintf("told %s an address for %s %d that leads to %s", replica, role, index, want), func(s Snapshot) map[int]string {
		text, _ := s.Env(replica, "TF_CONFIG")
		config, _ := tfjob.ParseConfig(strings.Replace(text, `"sparseCluster"`, `"cluster"`, 1))
		return d.shorten(config.Addresses(role))
	}, HaveKeyWithValue(index, want))
}
