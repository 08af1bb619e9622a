package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	kubectl "sigs.k8s.io/yaml"
)

// maxPieceEntries is a limit that docs/formats.md states.
const maxPieceEntries = 200_000

var errDensePiece = fmt.Errorf("this object is past the limit of %d entries, %s", maxPieceEntries, howEntriesCount)

// Piece is one value out of a stream that is too large for Parse. It has no lines, and is parsed only as far as it is decoded.
type Piece struct {
	// Kind is "" for what is no Kubernetes object.
	Kind string
	text []byte
}

// NewPiece finds the kind in the quickest way that the text allows.
func NewPiece(text []byte) (Piece, error) {
	if kind := jsonKind(text); kind != "" {
		return Piece{kind, text}, nil
	} else if kind := blockKind(text); kind != "" {
		return Piece{kind, text}, nil
	}
	data, err := toJSON(text)
	return Piece{jsonKind(data), data}, err
}

// Decode fills what into points to, as encoding/json does. A mistake in the syntax is a LineError.
func (p Piece) Decode(into any) (err error) {
	if startsObject(p.text) {
		err := unmarshal(p.text, into)
		if _, onlyStartsLikeJSON := errors.AsType[*json.SyntaxError](err); !onlyStartsLikeJSON {
			return err
		}
	}
	data, ok := blockToJSON(p.text, shapeFor(reflect.TypeOf(into)))
	if !ok {
		if data, err = toJSON(p.text); err != nil {
			return err
		}
	}
	return unmarshal(data, into)
}

func unmarshal(data []byte, into any) error {
	if isDense(data, maxPieceEntries) {
		return errDensePiece
	}
	return json.Unmarshal(data, into)
}

func startsObject(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) }

// jsonKind stops at the key, which kubectl puts near the start, and so spares a pass over the object.
func jsonKind(data []byte) (kind string) {
	if !startsObject(data) {
		return ""
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, _ = decoder.Token() // It is that brace.
	for decoder.More() {
		name, _ := decoder.Token()
		if name == "kind" {
			_ = decoder.Decode(&kind) // Anything but a string is no kind.
			return kind
		}
		if decoder.Decode(new(json.RawMessage)) != nil {
			break
		}
	}
	return ""
}

// toJSON leaves aliases, which may expand without bound, and the wording of mistakes to Parse.
func toJSON(text []byte) ([]byte, error) {
	if isDense(text, maxPieceEntries) {
		return nil, errDensePiece
	}
	if bytes.IndexByte(text, '*') < 0 || bytes.IndexByte(text, '&') < 0 {
		if data, err := kubectl.YAMLToJSON(text); err == nil {
			return data, nil
		}
	}
	documents, err := Parse("the object", text)
	if err != nil {
		return nil, err
	}
	return documents[0].JSON(), nil
}
