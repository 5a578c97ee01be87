package runner

import (
	"context"

	"golang.org/x/sync/errgroup"

	"mrfs/internal/mapreduce/shuffle"
	"mrfs/store"
)

// Each reducer fetches a piece of each map file, so the pieces grow as the square of
// the input while each gets smaller. In a large job a stage between the two therefore
// gathers neighbouring map files into one. Larger splits or fewer reducers would spare
// that pass, but would change what commands see and which parts are written.

// mostFetches is a variable for tests.
var mostFetches = 5_000_000

const (
	// Fewer files would not repay copying them.
	leastGathered = 8
	// More would leave the stage too few tasks.
	mostGathered = 1024
)

// A gathering says which map files become one. It depends on nothing that a resumed
// job may change. The zero gathering is none.
type gathering struct {
	// Tasks each take Size files, but the last, which takes the rest.
	Tasks, Size int
}

func planGathering(maps, reducers int) gathering {
	if maps*reducers <= mostFetches {
		return gathering{}
	}
	divideUp := func(n, by int) int { return (n + by - 1) / by }
	size := min(max(divideUp(maps, max(mostFetches/reducers, 1)), leastGathered), mostGathered)
	return gathering{divideUp(maps, size), size}
}

func (r *run) gatherStage() stage {
	return stage{kind: gatherTask, tasks: make([]task, r.spec.Gathering.Tasks), collect: func(t task, _ *result) error {
		var removing errgroup.Group
		files := r.spec.gatheredBy(r.store, t)
		removing.SetLimit(max(store.TraitsOf(r.store, files[0].Name).Changes, 1))
		for _, file := range files {
			removing.Go(func() error { return r.store.Remove(file.Name) })
		}
		_ = removing.Wait() // What is left goes with the job's _temporary.
		return nil
	}}
}

func (a *attempt) runGather(ctx context.Context) error {
	file, err := a.files.CreatePrivate(shuffleFile)
	if err != nil {
		return err
	}
	a.result.Notes.Header = a.Shuffle.Plan.Header
	a.result.Notes.Weight, err = shuffle.Gather(ctx, file, a.Shuffle, a.gatheredBy(a.store, a.task), a.Memory)
	return err
}

func (s *spec) gatheredBy(st store.Store, t task) []shuffle.File {
	from := t.Index * s.Gathering.Size
	return s.shuffleFiles(st, mapTask, from, min(from+s.Gathering.Size, s.Maps))
}

// filesToReduce are those of the stage before the reducers'.
func (s *spec) filesToReduce(st store.Store) []shuffle.File {
	if s.Gathering.Tasks == 0 {
		return s.shuffleFiles(st, mapTask, 0, s.Maps)
	}
	files := s.shuffleFiles(st, gatherTask, 0, s.Gathering.Tasks)
	for i := range files {
		files[i].FetchOnce = true
	}
	return files
}

// shuffleFiles are those of the tasks from one index up to another.
func (s *spec) shuffleFiles(st store.Store, kind taskKind, from, to int) []shuffle.File {
	files := make([]shuffle.File, to-from)
	for i := range files {
		files[i] = mapFile(st, s.Outputs.PrivateFile(taskName(kind, from+i), shuffleFile))
	}
	return files
}

// mapFile asks for the size only once, since a committed file keeps it.
func mapFile(st store.Store, loc string) shuffle.File {
	size := int64(-1)
	return shuffle.File{Name: loc, Open: func() (shuffle.Reader, int64, error) {
		f, err := st.Open(loc)
		if err != nil || size >= 0 {
			return f, size, err
		}
		info, err := f.Stat()
		if err != nil {
			_ = f.Close()
			return nil, 0, err
		}
		size = info.Size
		return f, size, nil
	}}
}
