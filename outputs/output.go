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
	"slices"
	"strconv"
	"strings"

	"mrfs/internal/codec"
	"mrfs/internal/format/seqfile"
	"mrfs/internal/output/route"
)

// An Output is a named directory that a job writes. The zero value of each
// option is its default.
type Output struct {
	Name string
	// Dir is a resolved store location.
	Dir string
	// Format is "text" or "sequence".
	Format string
	// Types are a SequenceFile's key and value types, as in "text,int".
	Types string
	// KeyEnd, if set, ends a SequenceFile record's key in place of TAB.
	KeyEnd string
	// Compress names a codec.
	Compress string
	// Route is a path in which {key}, {file} and {task} are filled in.
	Route string
	// RouteBy is the CSV column that holds the key: a number from 1, or a name.
	RouteBy string
	// Header is a line to put atop each file, or "input" for the input's header.
	Header string
	// IfExists is "fail", "append" or "replace".
	IfExists string
}

const (
	ifExistsFail    = "fail"
	ifExistsAppend  = "append"
	ifExistsReplace = "replace"

	formatSequence = "sequence"
	inputsHeader   = "input"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

// Validate reports options that are wrong whatever the store holds.
func (o Output) Validate() error {
	if !validName.MatchString(o.Name) {
		return fmt.Errorf("output name %q: use letters, digits, _ and -, and start with a letter or digit", o.Name)
	}
	return o.wrap(cmp.Or(o.checkChoices(), o.checkEncoding(), o.checkRoute()))
}

func (o Output) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("output %s: %w", o.Name, err)
}

func (o Output) checkChoices() error {
	if o.Dir == "" {
		return errors.New("it has no directory; give one with -o NAME=DIR")
	}
	return cmp.Or(
		oneOf("out-format", o.Format, "text", formatSequence),
		oneOf("compress", o.Compress, append(codec.Names(), "none")...),
		oneOf("if-exists", o.IfExists, ifExistsFail, ifExistsAppend, ifExistsReplace))
}

func oneOf(key, value string, choices ...string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("unknown %s %q; use one of %s", key, value, strings.Join(choices, ", "))
}

func (o Output) checkEncoding() error {
	switch {
	case o.Format != formatSequence && o.Types != "":
		return errors.New("out-types needs out-format=sequence")
	case o.Format != formatSequence:
		return nil
	case o.Header != "":
		return errors.New("a SequenceFile has no header line; leave out out-header")
	}
	_, err := o.types()
	return err
}

func (o Output) types() (seqfile.Types, error) {
	return seqfile.ParseTypes(cmp.Or(o.Types, "text,text"))
}

func (o Output) checkRoute() error {
	if o.Route == "" {
		if o.RouteBy != "" {
			return errors.New("route-by needs a route, such as --route '{key}.csv'")
		}
		return nil
	}
	if _, err := route.ParseTemplate(o.Route); err != nil {
		return fmt.Errorf("route %q: %w", o.Route, err)
	}
	if n, err := strconv.Atoi(o.RouteBy); err == nil && n < 1 {
		return fmt.Errorf("route-by %d: columns count from 1", n)
	}
	return nil
}
