package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tfjoblab/tfjoblab/conformance/internal/publish"
	"github.com/tfjoblab/tfjoblab/conformance/internal/rundir"
	"github.com/tfjoblab/tfjoblab/conformance/report"
	"github.com/tfjoblab/tfjoblab/conformance/requirement"
	"github.com/tfjoblab/tfjoblab/internal/child"
	"github.com/tfjoblab/tfjoblab/internal/scratch"
)

// shardGrace is how long an interrupted shard gets to close its history.
const shardGrace = 5 * time.Second

// runShards plays the specs in up to count processes, and passes each result to done, one at a time.
func (r *Run) runShards(ctx context.Context, count int, ids []string, done func(report.Result)) error {
	claims, remove, err := scratch.TempDir("claims")
	if err != nil {
		return err
	}
	count = min(count, len(ids))
	work := assignment{Config: pack(r.Config), IDs: ids, Claims: claims}
	var mu sync.Mutex
	var shards sync.WaitGroup
	errs := make([]error, count)
	for i := range count {
		shards.Go(func() {
			log := filepath.Join(r.Config.Out, rundir.Logs, fmt.Sprintf("%sshard-%d.log", r.Config.Round, i))
			errs[i] = superviseShard(ctx, r.Shard, log, work, func(result report.Result) {
				mu.Lock()
				defer mu.Unlock()
				done(result)
			})
		})
	}
	shards.Wait()
	return errors.Join(append(errs, remove())...)
}

func superviseShard(ctx context.Context, command []string, logPath string, work assignment, done func(report.Result)) error {
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	messages, messagesEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer messages.Close()

	alive, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	cmd := child.Command(alive, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{messagesEnd}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = child.Start(cmd)
	}
	if err := errors.Join(err, messagesEnd.Close()); err != nil {
		return fmt.Errorf("starting a shard: %w", err)
	}
	_ = json.NewEncoder(stdin).Encode(work) // A shard that cannot read it exits, and Wait says so.
	defer context.AfterFunc(ctx, func() {
		_ = stdin.Close()
		time.AfterFunc(shardGrace, kill)
	})()

	begun := ""
	for decoder := json.NewDecoder(messages); ; {
		var m message
		if decoder.Decode(&m) != nil {
			break
		}
		begun = m.Begun
		if m.Result != nil {
			done(*m.Result)
		}
	}
	err = cmd.Wait()
	if ctx.Err() != nil || err == nil && begun == "" {
		return nil
	}
	err = fmt.Errorf("a shard ended early (%s); see %s", cmd.ProcessState, logPath)
	if r, unknown := requirement.Find(begun); unknown == nil {
		done(publish.Result(r, report.Error, err.Error()))
	}
	return err
}
