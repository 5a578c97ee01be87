package rows

import (
	"cmp"
	"fmt"
)

// A Merger finds one schema for files that differ in their columns. Its zero value has none.
type Merger struct {
	columns []Field
	known   map[string]origin
}

// An origin is a column's place in the schema, and the first file that gave it a type.
type origin struct {
	index         int
	spelled, file string
}

// Add takes a file's column, with its type as a schema spells it, or none if the file lacks
// it. It refuses a type that differs from another file's, since to widen one is to guess.
func (m *Merger) Add(name, spelled, file string) error {
	null := Type{Kind: KindNull}
	spelled = cmp.Or(spelled, null.String())
	first, found := m.known[name]
	if m.known == nil {
		m.known = map[string]origin{}
	}
	switch {
	case !found:
		first.index, m.columns = len(m.columns), append(m.columns, Field{name, null})
	case spelled == first.spelled || spelled == null.String():
		return nil
	case first.spelled != null.String():
		return fmt.Errorf("column %q is %s in %s, but %s in %s; spell out the out-schema", name, first.spelled, first.file, spelled, file)
	}
	m.known[name] = origin{first.index, spelled, file}
	p := &parser{rest: spelled}
	m.columns[first.index].Type = p.typeOf(0)
	if p.err != nil {
		return fmt.Errorf("%s: column %q: %w", file, name, p.err)
	}
	return nil
}

// String spells the schema as [ParseSchema] reads it.
func (m *Merger) String() string { return SchemaString(m.columns) }
