package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"mrfs/internal/base/ctxio"
	"mrfs/internal/input/pipes"
	"mrfs/internal/mapreduce/shell"
	"mrfs/internal/mapreduce/shuffle"
	"mrfs/internal/output/commit"
	"mrfs/outputs"
	"mrfs/split"
	"mrfs/store"
)

var errTornRecords = errors.New("its records hold line ends, and would be torn apart if shuffled as lines; add -z, or a --map that writes a line a record")

var errInCombiner = errors.New("the combiner")

// A worker makes attempts at tasks, in the runner's process or on a node.
type worker struct {
	spec
	store  store.Store
	opener *split.Opener
	pipes  *pipes.Set
	// workDir is where commands run.
	workDir  string
	onStatus func(task, status string)
	// warn says a thing once a job, however many tasks call it.
	warn func(message string)
	// watchLog, if set, may show an attempt's stderr as it comes, until stop is called.
	watchLog func(task, *taskLog) (stop func())
}

// An attempt is one try at one task.
type attempt struct {
	*worker
	// opener reads the task's split. It need not be the worker's.
	opener *split.Opener
	task   task
	files  *outputs.Attempt
	log    *taskLog
	result result
	// sieve, if set, has the records that the mapper gets in place of the split's.
	sieve *sieve
	// replayTo, if set, gets the first command's input in place of that command.
	replayTo io.Writer
}

func (w *worker) newAttempt(t task) *attempt {
	a := &attempt{worker: w, opener: w.openerFor(t.Split), task: t, result: result{Counters: counters{}}}
	a.log = &taskLog{counters: a.result.Counters, onStatus: func(status string) { w.onStatus(t.name(), status) }}
	return a
}

// try makes an attempt and, if all goes well, commits it.
func (w *worker) try(ctx context.Context, t task) report {
	a := w.newAttempt(t)
	if t.Sifts {
		err := a.sift(ctx)
		if a.sieve != nil {
			defer a.sieve.close()
		}
		if err != nil {
			return a.report(nil, err)
		}
	}
	ctx, cancel := a.limitTime(ctx)
	defer cancel()
	if w.watchLog != nil {
		defer w.watchLog(t, a.log)()
	}
	return a.report(a.run(ctx))
}

func (a *attempt) limitTime(ctx context.Context) (context.Context, context.CancelFunc) {
	if a.Timeout <= 0 || a.task.Kind == gatherTask { // The limit was chosen for the user's own tasks.
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, a.Timeout, fmt.Errorf("timed out after %v; raise --timeout", a.Timeout))
}

func (a *attempt) report(committed []byte, err error) report {
	r := report{Index: a.task.Index, Attempt: a.task.Attempt, Stderr: a.log.end(), Result: committed}
	if err != nil {
		inCommand := errors.As(err, new(commandFailure))
		r.Failure, r.InputChanged = err.Error(), errors.Is(err, split.ErrChanged)
		r.InMapper = inCommand && a.task.Split != nil && !errors.Is(err, errInCombiner)
		r.InCommand = r.InMapper || inCommand && (a.task.Split == nil || a.mapper() == "")
		r.Final = r.InputChanged || commit.IsRefusal(err) || errors.Is(err, errTornRecords) || errors.Is(err, errNoHeader)
	}
	return r
}

// run returns the task's committed result, which may be another attempt's.
func (a *attempt) run(ctx context.Context) (committed []byte, err error) {
	if a.files, err = a.Outputs.Begin(a.store, a.Tmp, a.task.name()); err != nil {
		return nil, err
	}
	defer a.files.Abort()
	if err := taskKinds[a.task.Kind].run(a, ctx); err != nil {
		return nil, err
	}
	if a.replayTo != nil {
		return nil, errNoCommand
	}
	if committed, err = stored.Encode(a.result); err != nil {
		return nil, err
	}
	won, err := a.files.Commit(ctx, committed)
	if won || err != nil {
		return committed, err
	}
	return a.Outputs.Result(a.store, a.task.name())
}

func (a *attempt) runMap(ctx context.Context) error {
	if a.shuffles() {
		return a.mapToShuffle(ctx)
	}
	return a.writeResult(ctx, a.mapTo)
}

func (a *attempt) runReduce(ctx context.Context) error {
	a.result.Cuts = a.Shuffle.Plan.CutsKey
	return a.writeResult(ctx, a.reduce)
}

// writeResult sends what write gives to where the job's result goes.
func (a *attempt) writeResult(ctx context.Context, write func(context.Context, io.Writer) error) (err error) {
	if a.files.Origin, err = a.origin(); err != nil {
		return err
	}
	var out io.Writer
	if a.ToStdout {
		out, err = a.files.CreatePrivate(stdoutFile)
	} else {
		name, evenIfEmpty := a.conventions().Part(a.task.name(), a.task.Index)
		out, err = a.files.Create(mainOutput, name, evenIfEmpty)
	}
	if err != nil {
		return err
	}
	fill := func(w io.Writer) error { return write(ctx, w) }
	if a.table() {
		return a.writeTable(out, fill)
	}
	return a.conventions().WritePart(out, fill)
}

func (a *attempt) mapper() string { return a.Mappers[a.task.Split.Input] }

func (a *attempt) mapTo(ctx context.Context, out io.Writer) error {
	if a.mapper() != "" {
		return a.runMapper(ctx, out)
	}
	switch header, err := a.shownHeader(); {
	case err != nil:
		return err
	case header == nil && a.table():
		out = refusingWriter{errNoHeader}
	case header != nil && !a.table():
		a.result.Header = header.Text
	}
	return a.opener.Write(ctxio.Writer(ctx, out), *a.task.Split)
}

// feedSplit splices what is stored as the mapper must see it, and renders the rest.
func (a *attempt) feedSplit(stdin *shell.Stdin) error {
	if a.sieve != nil {
		return a.sieve.feed(stdin, a.sieve.rest()...)
	}
	layout, err := a.opener.Layout(*a.task.Split)
	if err != nil {
		return err
	}
	if layout == nil {
		return a.opener.Write(stdin, *a.task.Split)
	}
	file := a.task.Split.Parts[0].File
	return layout.Each(func(s split.Segment) error {
		if s.Local != nil {
			return stdin.Splice(s.Local, s.Offset, s.Length)
		}
		if _, isLiteral := s.Data.(*bytes.Reader); !isLiteral && a.pipes.Streams(file) {
			return a.pipes.Extents(file, s.Offset, s.Length, stdin.Splice)
		}
		_, err := io.CopyBuffer(stdin, io.NewSectionReader(s.Data, s.Offset, s.Length), make([]byte, min(s.Length, 256<<10)))
		return err
	})
}

func (a *attempt) mapToShuffle(ctx context.Context) error {
	file, err := a.files.CreatePrivate(shuffleFile)
	if err != nil {
		return err
	}
	var combine shuffle.CombineFunc
	if a.Shuffle.Combiner != "" {
		combine = func(in io.Reader, out io.Writer) error {
			feed := func(stdin *shell.Stdin) error {
				_, err := io.Copy(a.conventions().CombinerInput(stdin), in)
				return err
			}
			if err := a.command(ctx, a.Shuffle.Combiner, feed, out); err != nil {
				return fmt.Errorf("%w: %w", errInCombiner, err)
			}
			return nil
		}
	}
	sorter, err := shuffle.NewMapper(file, a.Shuffle, a.Memory, combine)
	if err != nil {
		return err
	}
	defer sorter.Abort()
	if a.mapper() == "" && a.mayTear() {
		err = a.shuffleWhole(ctx, sorter)
	} else {
		err = a.mapTo(ctx, sorter)
	}
	if err == nil {
		err = sorter.Close()
	}
	a.result.Notes = sorter.Notes()
	for _, message := range a.result.Notes.Warnings {
		a.warnHere(message)
	}
	return err
}

// mayTear reports whether one of the split's records may be several to the shuffle.
func (a *attempt) mayTear() bool {
	options := a.task.Split.Reader
	if a.Shuffle.ByColumns() && (options.Traits().Columns || !options.IsText()) {
		return false
	}
	return a.conventions().TornRecords() != nil || options.MultiLine() || options.Delimiter != "" || a.Shuffle.NUL
}

// shuffleWhole is the identity map for records that may hold the shuffle's own
// terminator. Most CSV has none, so only the data can tell.
func (a *attempt) shuffleWhole(ctx context.Context, sorter *shuffle.Mapper) error {
	records, err := a.opener.Open(*a.task.Split)
	if err != nil {
		return err
	}
	defer records.Close()
	if _, err := records.WriteTo(ctxio.Writer(ctx, sorter)); err != nil {
		return err
	}
	if err := sorter.EndRecord(); err != nil {
		return err
	}
	switch {
	case sorter.Records() == records.Records():
		return nil
	case a.conventions().TornRecords() != nil:
		return a.conventions().TornRecords()
	case a.Shuffle.NUL:
		return errors.New("its records hold NUL bytes, and would be torn apart under -z; add a --map that encodes them")
	case a.task.Split.Reader.Traits().Columns:
		return fmt.Errorf("%w; or, if they have a header, --table", errTornRecords)
	}
	return errTornRecords
}

func (a *attempt) reduce(ctx context.Context, out io.Writer) error {
	files := a.filesToReduce(a.store)
	merge := func(w io.Writer) error {
		_, err := shuffle.Merge(ctx, w, a.Shuffle, a.task.Index, files, a.Memory, a.Tmp)
		return cmp.Or(context.Cause(ctx), err)
	}
	if a.Shuffle.Reduce == "" || a.Shuffle.Builtin() {
		return merge(out)
	}
	feed, out := a.conventions().Reducer(merge, out)
	return a.command(ctx, a.Shuffle.Reduce, func(stdin *shell.Stdin) error { return feed(stdin) }, out)
}
