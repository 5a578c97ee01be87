// Package outputs writes a job's named outputs to their stores and commits them.
//
// [Open] locks each output's directory and returns a [Job]. Data comes in one of
// two ways: as files in a tree ([Job.Roots]), which is what a mount shows, or from
// task attempts ([Job.Tasks]), which may run on other machines. [Job.Commit] then
// publishes all of it, or none.
package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"mrfs/internal/output/commit"
	"mrfs/internal/output/encode"
)

// An Output is a named directory that a job writes. The zero value of each
// option is its default.
type Output struct {
	Name string
	// Dir is a resolved store location.
	Dir string
	// Format is "text", "sequence" or "parquet".
	Format string
	// Types are a SequenceFile's key and value types, as in "text,int".
	Types string
	// Schema is a Parquet file's columns, as in "id:long,price:decimal(9,2)".
	Schema string
	// KeyEnd, if set, ends a SequenceFile record's key in place of TAB.
	KeyEnd string
	// Compress names a codec.
	Compress string
	// Route is a path in which {key}, {col:COLUMN}, {file} and {task} are filled in.
	Route string
	// RouteBy is the CSV column that holds the key: a number from 1, or a name.
	RouteBy string
	// Header is a line to put atop each file, or "input" for the input's header.
	Header string
	// IfExists is "fail", "append" or "replace".
	IfExists string
	// Suffix ends each file's name, before a codec's extension.
	Suffix string
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

// Validate reports options that are wrong whatever the store holds.
func (o Output) Validate() error {
	if !validName.MatchString(o.Name) {
		return fmt.Errorf("output name %q: use letters, digits, _ and -, and start with a letter or digit", o.Name)
	}
	options := encode.Options(o)
	if o.Dir == "" {
		return options.Wrap(errors.New("it has no directory; give one with -o NAME=DIR"))
	}
	return options.Wrap(cmp.Or(options.Check(), encode.OneOf("if-exists", o.IfExists, commit.Fail, commit.Append, commit.Replace)))
}
