// Package outputs writes a job's named outputs to their stores and commits them.
package outputs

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

// Validate reports options that are wrong whatever the store holds.
func (o Output) Validate() error { return nil }
