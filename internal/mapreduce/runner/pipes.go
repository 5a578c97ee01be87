package runner

import (
	"context"
	"iter"
	"strconv"

	"mrfs/internal/input/pipes"
	"mrfs/split"
	"mrfs/store"
)

// splitsHeld is how many splits of a pipe are held for each worker: one that
// runs, one that is ready, and one that has finished before its turn.
const splitsHeld = 3

// streamedMapStage is the map stage of a job that cuts a pipe as it arrives.
// The files' splits take their turns among the pipes'.
func (r *run) streamedMapStage() stage {
	return stage{
		kind: mapTask, more: r.arrivingTasks, window: splitsHeld * r.workers(),
		collect: func(t task, _ *result) error {
			r.Pipes.Release(*t.Split)
			if r.scratch && !r.shuffles() { // Its stdout has been printed, and was all that it had.
				return r.spec.Outputs.Forget(r.store, t.name())
			}
			return nil
		},
		end: func(tasks int) error {
			r.spec.Maps = tasks
			return nil
		},
	}
}

func (r *run) arrivingTasks(ctx context.Context) iter.Seq2[task, error] {
	return func(yield func(task, error) bool) {
		warned := r.Plan.Headless() != ""
		for _, in := range r.Plan.Inputs {
			r.totals.arrived[in.Name] = 0
			for s, err := range r.Pipes.Splits(ctx, in) {
				if err != nil {
					yield(task{}, err)
					return
				}
				r.totals.arrived[in.Name]++
				if !warned {
					warned = r.warnIfHeadless(in, s)
				}
				s.Reader = r.readerFor(in)
				if !yield(task{Split: &s}, nil) {
					return
				}
			}
		}
	}
}

// warnIfHeadless says of one split what planning could not, as it had only the pipe's start.
func (r *run) warnIfHeadless(in *split.InputPlan, s split.Split) (warned bool) {
	alone := split.Plan{Inputs: []*split.InputPlan{{Input: in.Input, Splits: []split.Split{s}}}}
	message := alone.Headless()
	if message != "" {
		r.display.warn(message)
	}
	return message != ""
}

// openerFor gives a split of a streamed pipe an opener of its own.
func (w *worker) openerFor(s *split.Split) *split.Opener {
	if s != nil && w.pipes.Streams(s.Parts[0].File) {
		return split.NewOpener(w.store, w.warn)
	}
	return w.opener
}

// shipPipes copies the spooled pipes into a directory that the nodes see.
func (r *run) shipPipes(dir string) error {
	for i, p := range r.Pipes.Spooled() {
		shipped := pipes.Copy{Info: p.Info, Location: store.Join(dir, "pipe-"+strconv.Itoa(i))}
		if err := copyFile(r.store, p.Info.Path, shipped.Location); err != nil {
			return err
		}
		r.spec.Pipes = append(r.spec.Pipes, shipped)
	}
	return nil
}
