package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// jsonReading streams objects, lists and arrays of objects, one after another.
type jsonReading struct {
	*reading
	decoder *json.Decoder
	lines   int // those that the decoder has taken from the source
}

func (j *jsonReading) Read(p []byte) (int, error) {
	n, err := j.text.Read(p)
	j.lines += bytes.Count(p[:n], []byte("\n"))
	return n, err
}

// at is the line that the decoder has reached.
func (j *jsonReading) at() int {
	ahead := lineCounter(0)
	_, _ = io.Copy(&ahead, j.decoder.Buffered()) // Neither end fails.
	return 1 + j.lines - int(ahead)
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

func (r *reading) readJSON() {
	if start, _ := r.text.Peek(len(bom)); string(start) == bom {
		_, _ = r.text.Discard(len(bom)) // It has been peeked at.
	}
	j := &jsonReading{reading: r}
	j.decoder = json.NewDecoder(j)
	for !r.failed() {
		token, err := j.decoder.Token()
		switch {
		case errors.Is(err, io.EOF):
			return
		case token == json.Delim('{'):
			err = j.object()
		case token == json.Delim('['):
			err = j.items("")
		case err == nil:
			err = errNoDump
		}
		if _, invalid := errors.AsType[*json.SyntaxError](err); invalid {
			r.fail(j.at(), fmt.Errorf("not valid JSON, at or below this line: %w", err))
		} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			r.fail(1+j.lines, errCutOff)
		} else {
			r.fail(j.at(), err)
		}
	}
}

// object reads what follows an opening brace.
func (j *jsonReading) object() error {
	fields, listed, kind := map[string]json.RawMessage{}, false, ""
	for j.decoder.More() && !j.failed() {
		token, err := j.decoder.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		if name == "items" {
			listed = true
			if token, err = j.decoder.Token(); token == json.Delim('[') {
				err = j.items(strings.TrimSuffix(kind, "List"))
			} else if err == nil && token != nil {
				err = errors.New("items must be a list")
			}
		} else {
			var value json.RawMessage
			err = j.decoder.Decode(&value)
			if fields[name] = value; name == "kind" {
				_ = json.Unmarshal(value, &kind) // Anything but a string is no kind.
			}
		}
		if err != nil {
			return err
		}
	}
	if _, err := j.decoder.Token(); err != nil || j.failed() {
		return err
	}
	j.meter.endObject()
	if listed {
		var list struct{ Continue string }
		_ = json.Unmarshal(fields["metadata"], &list) // A list need have no metadata.
		j.more = list.Continue
		return nil
	}
	data, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return j.add(data, "")
}

// items reads what follows an opening bracket.
func (j *jsonReading) items(kind string) error {
	for j.decoder.More() {
		var item json.RawMessage
		if err := j.decoder.Decode(&item); err != nil || j.failed() {
			return err
		}
		j.meter.endObject()
		end := j.at()
		j.decoders.Go(func() error {
			if err := j.add(item, kind); err != nil {
				j.fail(end-bytes.Count(item, []byte("\n")), err)
			}
			return nil
		})
	}
	_, err := j.decoder.Token()
	return err
}
