// Package split turns globs into a plan of splits, and opens them.
//
// [NewPlan] takes a snapshot of the files and cuts them as Hadoop does. The plan
// and each of its splits are plain data, fit for encoding/gob. An [Opener] reads
// them, on this machine or another, and holds the files to the snapshot.
package split

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"mrfs/reader"
)

// An Input is a named set of files and the way to split them. The zero value of
// each option is its default; docs/reference.md describes them.
type Input struct {
	Name  string
	Paths []Path

	Recursive        bool
	Include, Exclude string
	// Members is a glob for the members of each zip or tar that are read.
	Members string
	// AllowUnfinished reads a directory that an mrfs job has begun and not committed.
	AllowUnfinished bool `identity:"-"`
	// Outputs are the directories that the job itself writes, which may be unfinished.
	Outputs []string `identity:"-"`

	BlockSize, MinSplit, MaxSplit, Maps int64
	Combine                             bool
	// Workers, if no option above sets a size, asks for enough splits to keep
	// this many busy.
	Workers int

	// OnlyNew leaves out the records that Ledger tells of. That is empty for a first job,
	// and for a later one is the Ledger of the last one's [InputPlan].
	OnlyNew bool
	Ledger  []byte `identity:"-"`

	// Head, if positive, keeps only so many records, from the start, as one split.
	Head int64

	Suffix string
	Reader reader.Options
}

// A Path is a glob, or a list of them with commas between.
type Path struct {
	Glob string
	// MayBeLiteral takes Glob as a plain name, if such a file exists.
	MayBeLiteral bool
}

// An OptionError is a mistake in an [Input] itself, such as a malformed glob.
type OptionError struct{ Err error }

func (e OptionError) Error() string { return e.Err.Error() }

func (e OptionError) Unwrap() error { return e.Err }

const maxSuffix = 200 // leaves room for the split's name within NAME_MAX

// Validate reports options that are wrong whatever the store holds.
func (in Input) Validate() error {
	if err := in.validate(); err != nil {
		return OptionError{err}
	}
	return nil
}

func (in Input) validate() error {
	if _, err := regexp.Compile(in.Include); err != nil {
		return fmt.Errorf("include: %w", err)
	}
	if _, err := regexp.Compile(in.Exclude); err != nil {
		return fmt.Errorf("exclude: %w", err)
	}
	switch {
	case !doublestar.ValidatePattern(in.Members):
		return fmt.Errorf("members %q is no valid glob", in.Members)
	case strings.ContainsAny(in.Suffix, "/\x00\t\r\n") || len(in.Suffix) > maxSuffix:
		return fmt.Errorf("suffix %q cannot end a file's name", in.Suffix)
	case in.Combine && in.Reader.Traits().OneRecord:
		return fmt.Errorf("combine cannot be used with format %s, whose records have no terminator", in.Reader.Format)
	case in.Combine && in.Reader.RecordsPerSplit() > 0:
		return errors.New("combine cannot be used with lines, which sets the size of each split")
	}
	return in.Reader.Validate()
}
