// Package podenv resolves what a pod refers to: ConfigMaps, Secrets, its own fields, and the variables made of them.
package podenv

import (
	"context"
	"fmt"
	"strings"
)

// Kinds of Ref.
const (
	ConfigMap = "ConfigMap"
	Secret    = "Secret"
)

// Ref names an object in the pod's namespace.
type Ref struct{ Kind, Name string }

// MissingError says that an object or one of its keys does not exist. It is the pod's problem, not the node's.
type MissingError struct {
	Ref
	Key string
}

func (e MissingError) Error() string {
	if e.Key != "" {
		return fmt.Sprintf("couldn't find key %s in %s %s", e.Key, e.Kind, e.Name)
	}
	return fmt.Sprintf("%s %q not found", strings.ToLower(e.Kind), e.Name)
}

// Source reads ConfigMaps and Secrets.
type Source struct {
	Get func(context.Context, Ref) (data map[string]string, found bool, err error)
	// StandIn, if set, is told of what is missing, which then reads as empty.
	StandIn func(MissingError)
}

// Read returns the named keys of an object, or all if none is named.
func (s Source) Read(ctx context.Context, ref Ref, optional *bool, keys ...string) (map[string]string, error) {
	data, found, err := s.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	required := optional == nil || !*optional
	if !found && required {
		if err := s.missing(MissingError{Ref: ref}); err != nil {
			return nil, err
		}
	}
	if len(keys) == 0 {
		return data, nil
	}
	picked := map[string]string{}
	for _, key := range keys {
		value, ok := data[key]
		if !ok && required && found {
			if err := s.missing(MissingError{Ref: ref, Key: key}); err != nil {
				return nil, err
			}
		}
		if ok || required {
			picked[key] = value
		}
	}
	return picked, nil
}

func (s Source) missing(err MissingError) error {
	if s.StandIn == nil {
		return err
	}
	s.StandIn(err)
	return nil
}
