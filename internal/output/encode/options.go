package encode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mrfs/internal/codec"
	"mrfs/internal/format/dialect"
	"mrfs/internal/output/route"
)

// Options are an outputs.Output, which explains them. Each is converted to the
// other, so the compiler keeps their fields the same.
type Options struct {
	Name, Dir, Format, Types, Schema, KeyEnd, Compress, Route, RouteBy, Header, IfExists, Suffix string
}

// A Layout is what a job's records look like, whichever output they go to. It is
// taken from outputs.Config, which explains it.
type Layout struct {
	NUL           bool
	Header        string
	HeaderRepeats bool
	Separator     string
	Table         bool
	Dialect       dialect.Rules `identity:"-"`
	Mapped        bool          `identity:"-"`
}

// inputsHeader is the value of out-header that stands for the input's header.
const inputsHeader = "input"

// Check reports a format, codec or route that is wrong whatever the records are.
func (o Options) Check() error {
	err := cmp.Or(OneOf("out-format", o.Format, Formats()...), OneOf("compress", o.Compress, append(codec.Names(), "none")...))
	if err != nil {
		return err
	}
	return cmp.Or(o.checkFormat(formatNamed(o.Format)), o.checkRoute(), o.checkSuffix())
}

// OneOf refuses a key's value unless it is unset or among the choices.
func OneOf(key, value string, choices ...string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("unknown %s %q; use one of %s", key, value, strings.Join(choices, ", "))
}

func (o Options) checkFormat(f *format) error {
	for _, k := range formatKeys {
		takesKey := func(f *format) bool { return slices.Contains(f.takes, k.key) }
		switch {
		case k.value(o) == "" || takesKey(f):
		case k.lacks != "":
			return fmt.Errorf("%s has no %s; leave out %s", f.what, k.lacks, k.key)
		default:
			return fmt.Errorf("%s needs out-format=%s", k.key, strings.Join(formatNames(takesKey), " or "))
		}
	}
	if f.check == nil {
		return nil
	}
	return f.check(o)
}

func (o Options) checkRoute() error {
	if o.Route == "" {
		if o.RouteBy != "" {
			return errors.New("route-by needs a route, such as --route '{key}.csv'")
		}
		return nil
	}
	switch template, err := route.ParseTemplate(o.Route); {
	case err != nil:
		return fmt.Errorf("route %q: %w", o.Route, err)
	case o.RouteBy != "" && !template.HasKey():
		return fmt.Errorf("route-by fills {key}, which the route %q lacks; leave it out", o.Route)
	case o.RouteBy == "" && template.HasKey() && len(template.Columns) > 0:
		return fmt.Errorf("route %q: {col:…} keeps a row whole, so {key} needs route-by to name its column", o.Route)
	}
	if n, err := strconv.Atoi(o.RouteBy); err == nil && n < 1 {
		return fmt.Errorf("route-by %d: columns count from 1", n)
	}
	return nil
}

func (o Options) checkSuffix() error {
	const longest = 100 // leaves room for a task's name and a job's id
	if strings.ContainsAny(o.Suffix, "/\x00\t\r\n") || len(o.Suffix) > longest {
		return fmt.Errorf("out-suffix %q cannot end a file's name", o.Suffix)
	}
	return nil
}

// Columns lists those that a route picks from each row, by number or name.
func (o Options) Columns() []string {
	template, _ := route.ParseTemplate(o.Route)
	if o.RouteBy != "" {
		return append(template.Columns, o.RouteBy)
	}
	return template.Columns
}

// Wrap names the output in err, unless that is nil.
func (o Options) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("output %s: %w", o.Name, err)
}
