package scenario

import "time"

// GivenPerAfter is GivenPer for a state that may first have a timer to wait out, such as a back-off. The ID may be "".
func (j *Job) GivenPerAfter(id string, timer time.Duration, matchers ...Matcher) {
	if j.s.await(timer+j.s.Timeouts.Act, j.probe(matchers)) != nil {
		j.GivenPer(id, matchers...)
	}
}
