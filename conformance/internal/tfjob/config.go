package tfjob

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// ConfigVariable tells a replica of its cluster and its task.
const ConfigVariable = "TF_CONFIG"

// ConfigOf returns the TF_CONFIG that a container's process gets.
func ConfigOf(c *corev1.Container) (variable corev1.EnvVar, set bool) {
	for _, v := range c.Env {
		if v.Name == ConfigVariable {
			variable, set = v, true
		}
	}
	return variable, set
}

// Config is the value of TF_CONFIG.
type Config struct {
	// Cluster holds a list of addresses for each role, or in the sparse form a map by index.
	Cluster map[string]json.RawMessage `json:"cluster"`
	Task    struct {
		Type  string `json:"type"`
		Index int    `json:"index"`
	} `json:"task"`
	Environment string `json:"environment"`
}

// Addresses returns a role's addresses by index, in either form.
func (c Config) Addresses(role string) map[int]string {
	var list []string
	if json.Unmarshal(c.Cluster[role], &list) == nil {
		return maps.Collect(slices.All(list))
	}
	var sparse map[int]string
	_ = json.Unmarshal(c.Cluster[role], &sparse) // Neither form gives no address.
	return sparse
}

// Replica returns the one whose task it is.
func (c Config) Replica() Replica { return Replica{c.Task.Type, c.Task.Index} }

// ParseConfig returns the zero value with any error.
func ParseConfig(text string) (Config, error) {
	var config Config
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		return Config{}, err
	}
	return config, nil
}
