package runner

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"mrfs/internal/base/ctxio"
	"mrfs/internal/cli/printable"
	"mrfs/outputs"
	"mrfs/reader"
	"mrfs/split"
)

// A skippedRecord is one that a mapper fails on.
type skippedRecord struct {
	Path string
	// Offset counts decoded bytes in text. Line is from 1, or 0 in what has no lines.
	Offset, Line int64
	// Text is the record as the mapper got it, less its terminator.
	Text []byte
}

func (r skippedRecord) place() string {
	place := fmt.Sprintf("%s: offset %d", r.Path, r.Offset)
	if r.Line > 0 {
		place += fmt.Sprintf(", line %d", r.Line)
	}
	return place
}

func (r skippedRecord) String() string { return fmt.Sprintf("%s: %.200q", r.place(), r.Text) }

// appendRow adds the record to the text of a job's file of skipped records.
func (r skippedRecord) appendRow(rows []byte, end string) []byte {
	line := "-"
	if r.Line > 0 {
		line = strconv.FormatInt(r.Line, 10)
	}
	return fmt.Appendf(rows, "%s\t%d\t%s\t%s%s", printable.String(r.Path), r.Offset, line, r.Text, end)
}

// describeBad finds where in their files the sieve's bad records are.
func (a *attempt) describeBad(ctx context.Context) (all []skippedRecord, err error) {
	s, bad := *a.task.Split, a.sieve.bad
	for i, part := range s.Parts {
		end := a.sieve.count
		if i+1 < len(s.Parts) {
			end = a.sieve.partStarts[i+1]
		}
		if len(bad) == 0 || bad[0] >= end {
			continue
		}
		first, next := len(all), a.sieve.partStarts[i]
		// With this key, offsets count from the file's start in every codec.
		err := eachRecord(ctx, a.opener, s.WithKey("offset"), part, func(_ *reader.Scanner, record *reader.Record) (bool, error) {
			next++
			if next-1 != bad[0] {
				return true, nil
			}
			text, err := a.sieve.text(bad[0])
			text = bytes.TrimSuffix(text, []byte(s.Reader.RecordEnd()))
			all = append(all, skippedRecord{Path: part.File.Path, Offset: cmp.Or(record.Offset, record.Anchor), Text: text})
			bad = bad[1:]
			return len(bad) > 0 && bad[0] < end, err
		})
		if err == nil && s.Reader.IsText() && s.Reader.Delimiter == "" {
			err = a.numberLines(ctx, part, all[first:])
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// numberLines counts the lines before each of one part's records, which are in order.
func (a *attempt) numberLines(ctx context.Context, part split.Part, records []skippedRecord) (err error) {
	s := *a.task.Split
	if a.pipes.Streams(part.File) {
		for i := 0; i < len(records) && err == nil; i++ {
			records[i].Line, err = a.pipes.LineAt(part.File, records[i].Offset)
		}
		return err
	}
	s.Reader = &reader.Options{
		Codec: s.Reader.Codec, Decode: s.Reader.Decode, Encoding: s.Reader.Encoding, Newline: s.Reader.Newline, MaxRecord: s.Reader.MaxRecord,
	}
	file, release, err := a.opener.OpenFile(s, part)
	if err != nil {
		return err
	}
	defer release()
	from, line := reader.Mark{}, int64(1)
	for i, record := range records {
		if record.Offset > from.Offset {
			scan, err := file.Scan(reader.Range{From: new(from), Until: record.Offset, End: part.File.Size})
			if err != nil {
				return err
			}
			_, err = scan.WriteTo(ctxio.Writer(ctx, io.Discard))
			from, _ = scan.Mark()
			line += scan.Count()
			scan.Close()
			if err != nil {
				return err
			}
		}
		records[i].Line = line
		if record.Offset < from.Offset { // It starts within the line before, as an XML element may.
			records[i].Line--
		}
	}
	return nil
}

// takeSkipped counts a finished task's skipped records against the job's limit,
// since tasks that sift at the same time do not know of each other's.
func (r *run) takeSkipped(task string, records []skippedRecord) error {
	if len(records) == 0 {
		return nil
	}
	total := r.totals.skipped.Add(int64(len(records)))
	switch {
	case !r.SkipsBad:
		return fmt.Errorf("task %s has finished without the record at %s; give --skip-bad again, or leave out --resume", task, records[0])
	case total > int64(r.MostBad):
		return tooManyBad(r.MostBad, records[len(records)-1])
	}
	return nil
}

// keepSkipped takes the records in task order. They go to the commit, or to stderr if there is none.
func (r *run) keepSkipped(records []skippedRecord) {
	for _, record := range records {
		if r.scratch {
			r.display.say(fmt.Sprintf("warning: skipped %s: %s", record.place(), record.Text))
			continue
		}
		end := "\n"
		if r.Outputs.NUL {
			end = "\x00"
		}
		r.totals.skippedRows = record.appendRow(r.totals.skippedRows, end)
	}
}

// skippedOutput is the one whose directory gets the skipped records: main, or else the first.
func (r *run) skippedOutput() outputs.Output {
	all := r.Outputs.Outputs
	return all[max(slices.IndexFunc(all, func(o outputs.Output) bool { return o.Name == mainOutput }), 0)]
}
