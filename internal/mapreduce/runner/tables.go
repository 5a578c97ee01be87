package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"mrfs/internal/base/warning"
	"mrfs/internal/format/dialect"
	"mrfs/internal/mapreduce/shuffle"
	"mrfs/internal/output/route"
	"mrfs/outputs"
	"mrfs/reader"
)

// This file is about headers: under the option table those of all tasks must agree,
// and without it a mapper that passes one on is worth a warning.

var errNoHeader = errors.New("under --table, records with no --map need a header, and these have none; add a --map that writes one")

func (p Program) table() bool { return p.Shuffle.Table }

func (p Program) recordEnd() byte {
	if p.Shuffle.NUL {
		return 0
	}
	return '\n'
}

// warnHere places a problem and its advice in what the task reads.
func (a *attempt) warnHere(message string) {
	if a.task.Split == nil {
		a.warn(warning.Within("task "+a.task.name(), fmt.Sprint("partition ", a.task.Index), "result", message))
		return
	}
	first := a.task.Split.Parts[0]
	a.warn(warning.Within(first.File.Path, fmt.Sprint("offset ", first.Start), "split", message))
}

// shownHeader is the header that the task's split starts with, or nil.
func (a *attempt) shownHeader() (*reader.Header, error) {
	if s := a.task.Split; s != nil && s.Reader.Header == "repeat" {
		return a.opener.Header(*s)
	}
	return nil, nil
}

// origin says where the task's stdout comes from.
func (a *attempt) origin() (outputs.Origin, error) {
	origin := outputs.Origin{Warn: a.warnHere, Dialect: a.InputRows}
	s := a.task.Split
	if s == nil {
		origin.Unchanged = !a.hasMappers() && a.Shuffle.Reduce+a.Shuffle.Combiner == ""
	} else {
		origin.Unchanged, origin.OneSplit = a.mapper() == "", true
		origin.MayHaveHeader = s.Reader.Header == "" && s.Parts[0].Start == 0
	}
	if !origin.Unchanged {
		origin.Dialect = dialect.Dialect{}
		return origin, nil
	}
	header, err := a.shownHeader()
	if header != nil {
		origin.Header = string(header.Text)
	}
	return origin, err
}

func (p Program) hasMappers() bool {
	for _, mapper := range p.Mappers {
		if mapper != "" {
			return true
		}
	}
	return false
}

// csvDialect is the dialect of all the job's records, if they are CSV rows as stored.
// Files may differ in their separators, so a guessed one stands for only its own.
func (j MapReduce) csvDialect() (d dialect.Dialect) {
	for i, in := range j.Plan.Inputs {
		own := in.Dialect.Input
		if len(in.Files) > 1 && !in.Dialect.SeparatorGiven {
			own.Separator = ""
		}
		if !in.Reader.Traits().Columns || in.Reader.Key != "" || i > 0 && own != d {
			return dialect.Dialect{}
		}
		d = own
	}
	return d
}

// A headerWatch passes bytes on, and keeps their first record.
type headerWatch struct {
	w      io.Writer
	cutter *dialect.Cutter // nil once it has seen enough
	seen   int
	header dialect.Header
}

var errSeenEnough = errors.New("the header is found")

func (a *attempt) watchHeader(w io.Writer) *headerWatch {
	watch := &headerWatch{w: w}
	watch.cutter = &dialect.Cutter{Rules: a.Shuffle.Rows, End: a.recordEnd(), Header: func(h dialect.Header) error {
		watch.header = h
		return errSeenEnough
	}}
	return watch
}

func (h *headerWatch) Write(p []byte) (int, error) {
	const enough = 1 << 20
	if h.cutter != nil {
		_, err := h.cutter.Write(p)
		h.seen += len(p)
		if err != nil || h.seen > enough {
			h.cutter = nil
		}
	}
	return h.w.Write(p)
}

// found is the zero Header if there was none. Faults in the rows are for others to report.
func (h *headerWatch) found() dialect.Header {
	if h.cutter != nil {
		_ = h.cutter.Close()
	}
	return h.header
}

// writeTable has write fill out, and notes the header. Stdout gets the rows alone,
// since the printer gives it the header once.
func (a *attempt) writeTable(out io.Writer, write func(io.Writer) error) error {
	if !a.ToStdout {
		watch := a.watchHeader(out)
		err := write(watch)
		a.result.Notes.Header = watch.found()
		return err
	}
	rows := route.WithoutHeaders(route.Dialect{End: a.recordEnd(), Rules: a.Shuffle.Rows, Table: true, Found: func(h dialect.Header) error {
		a.result.Notes.Header = h
		return nil
	}}, out)
	if err := write(rows); err != nil {
		return err
	}
	return rows.Close()
}

// runMapper notes whether the mapper starts by passing on its split's header, or some of it.
// Under table it warns of one that seems to start with a row.
func (a *attempt) runMapper(ctx context.Context, out io.Writer) error {
	header, err := a.shownHeader()
	if err != nil {
		return err
	}
	if header == nil {
		return a.command(ctx, a.mapper(), a.feedSplit, out)
	}
	watch := a.watchHeader(out)
	if err := a.command(ctx, a.mapper(), a.feedSplit, watch); err != nil {
		return err
	}
	first := watch.found()
	if first.Row == "" {
		return nil
	}
	names := first.Names()
	familiar := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" || !slices.Contains(header.Names, name) })
	if !a.table() {
		a.result.PassesHeader = len(familiar) >= min(len(names), 2) || len(familiar) == len(header.Names)
	} else if len(familiar) == 0 && slices.ContainsFunc(names, number.MatchString) {
		a.warnHere(fmt.Sprintf("the mapper starts with %.100q, which looks like a row but is taken as its header; "+
			"have it write a header first, or use --header drop in place of --table", first.Row))
	}
	return nil
}

var number = regexp.MustCompile(`^ *-?\d+(\.\d+)?$`)

type refusingWriter struct{ err error }

func (w refusingWriter) Write([]byte) (int, error) { return 0, w.err }

// watchHeaders adds to a stage the look at what its tasks wrote first.
func (r *run) watchHeaders(ctx context.Context, st stage) stage {
	var survey shuffle.Survey
	collect, end := st.collect, st.end
	st.collect = func(t task, res *result) error {
		if res.PassesHeader && r.mindsPassedHeader(t) {
			first := t.Split.Parts[0]
			r.display.warn(warning.At(first.File.Path, fmt.Sprint("offset ", first.Start),
				"the mapper passes this split's header on, so it lands among the rows", "add --table, which keeps one header and only that"))
		}
		if err := survey.Add(res.Notes, t.writer()); err != nil {
			return finalFailure{err} // Both tasks are committed, with their headers.
		}
		if collect == nil {
			return nil
		}
		return collect(t, res)
	}
	st.end = func(tasks int) (err error) {
		if end != nil {
			err = end(tasks)
		}
		if err != nil || st.kind == reduceTask || !r.shuffles() {
			return err
		}
		if message := survey.Warning(r.Shuffle); message != "" {
			r.display.warn(message)
		}
		if st.kind == mapTask && r.spec.Gathering.Tasks > 0 { // Cuts are chosen from the gathered files.
			r.spec.Shuffle.Plan = &shuffle.Plan{Header: survey.Header()}
			return nil
		}
		r.spec.Shuffle.Plan, err = survey.Plan(ctx, r.Shuffle, r.spec.filesToReduce(r.store), r.Shuffle.Share(1), r.spec.Tmp)
		return err
	}
	return st
}

// mindsPassedHeader is false where the header does no harm: atop the result, or
// on its way to an output that drops it.
func (r *run) mindsPassedHeader(t task) bool {
	drops := slices.ContainsFunc(r.Outputs.Outputs, func(o outputs.Output) bool {
		return o.Name == mainOutput && (o.Header != "" || o.Route != "")
	})
	if r.shuffles() {
		return !drops || r.Shuffle.Reduce != ""
	}
	return !drops && t.Index > 0
}

// writer names the task as one who wrote a header.
func (t task) writer() string { return fmt.Sprintf("task %s (%s)", t.name(), t.source()) }
