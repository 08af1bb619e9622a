// Package model is the small linear regression that faketf trains.
//
// All arithmetic is on integers, so a gradient is the same however a batch is
// split. The result is the mean of all iterates: plain descent converges, and
// would in time forget a lost or doubled update.
package model

const (
	// Size is the number of parameters.
	Size = 16

	batch    = 256
	one      = 1 << 20 // fixed-point unit
	stepSize = 8       // the learning rate is its inverse
)

// Param is one weight and the sum of its values after every step.
type Param struct {
	Weight int64 `json:"weight"`
	Sum    int64 `json:"sum"`
}

// Apply takes one step along this parameter's entry of a Gradient.
func (p *Param) Apply(gradient int64) {
	p.Weight -= gradient / (batch * stepSize)
	p.Sum += p.Weight
}

// Model is the parameters after Step steps. The zero value is untrained.
type Model struct {
	Step   int         `json:"step"`
	Params [Size]Param `json:"params"`
}

// Gradient is the gradient of the squared error, summed over examples.
type Gradient [Size]int64

// Add sums other into g.
func (g *Gradient) Add(other Gradient) {
	for i := range g {
		g[i] += other[i]
	}
}

// Gradient covers one of several equal parts of the next step's batch.
func (m Model) Gradient(part, parts int) Gradient {
	var g Gradient
	for example := part; example < batch; example += parts {
		bits := mix(uint64(m.Step)*batch + uint64(example))
		feature := func(i int) int64 { return int64(bits>>i&1)*2 - 1 }
		residual := int64(bits>>44) - one/2 // label noise
		for i, p := range m.Params {
			residual += (p.Weight - int64(i+1)*one) * feature(i)
		}
		for i := range g {
			g[i] += residual * feature(i)
		}
	}
	return g
}

// Apply takes one step along the gradient of a whole batch.
func (m *Model) Apply(g Gradient) {
	for i := range m.Params {
		m.Params[i].Apply(g[i])
	}
	m.Step++
}

// Value condenses the averaged weights into one number.
func (m Model) Value() float64 {
	if m.Step == 0 {
		return 0
	}
	var total int64
	for i, p := range m.Params {
		total += int64(i+1) * p.Sum
	}
	return float64(total) / float64(int64(m.Step)*one)
}

// Train returns the model after steps steps in one process.
func Train(steps int) Model {
	var m Model
	for m.Step < steps {
		m.Apply(m.Gradient(0, 1))
	}
	return m
}

// mix is the SplitMix64 output function; it generates the training data.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
