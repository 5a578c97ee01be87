package runner

import (
	"context"
	"fmt"
	"iter"
)

// A stage is tasks of one kind that may run together, such as all the mappers.
// A job is a list of stages, each of which starts when the one before has ended.
// The scheduler numbers a stage's tasks from 0, in the order that they are given.
type stage struct {
	kind taskKind
	// tasks are known when the stage starts.
	tasks []task
	// more, if set, yields further tasks while the first ones run. It may block
	// until one is ready, and must stop when ctx ends.
	more func(ctx context.Context) iter.Seq2[task, error]
	// window, if positive, holds more back while so many tasks are uncollected.
	window int
	// prints says that the tasks' stdout is copied to the job's.
	prints bool
	// collect, if set, gets each committed task, one at a time and in task order.
	collect func(task, *result) error
	// end, if set, follows the last task. It may change the run's spec, which
	// later stages' tasks then get.
	end func(tasks int) error
}

// stages lists the job's stages, in order.
func (r *run) stages(ctx context.Context) []stage {
	stages := []stage{r.mapStage()}
	if r.shuffles() {
		r.spec.Gathering = planGathering(r.spec.Maps, r.Shuffle.Reducers)
		if r.spec.Gathering.Tasks > 0 {
			stages = append(stages, r.gatherStage())
		}
		stages = append(stages, r.reduceStage())
	}
	stages[len(stages)-1].prints = r.toStdout()
	for i, st := range stages {
		stages[i] = r.watchHeaders(ctx, st)
	}
	return stages
}

// reduceStage refuses a resumed part whose neighbours would be cut at other keys. That
// can be if a mapper has run again, since its files in another output were lost.
func (r *run) reduceStage() stage {
	return stage{kind: reduceTask, tasks: make([]task, r.Shuffle.Reducers), collect: func(t task, res *result) error {
		if res.Cuts == r.spec.Shuffle.Plan.CutsKey {
			return nil
		}
		return finalFailure{fmt.Errorf("cannot resume: a mapper has run again, so the total order is not cut as it was for task %s; "+
			"run the job again without --resume", t.name())}
	}}
}

func (r *run) mapStage() stage {
	if r.Pipes.Streaming() {
		return r.streamedMapStage()
	}
	tasks := r.mapTasks()
	r.spec.Maps = len(tasks)
	return stage{kind: mapTask, tasks: tasks}
}
