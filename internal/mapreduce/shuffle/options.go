// Package shuffle partitions and sorts records in bounded memory.
//
// Each map task writes its records to a [Mapper], which makes one indexed file
// of sorted runs. Each reduce task calls [Merge] for its partition of all those
// files. Records that sort alike keep the order of the files, then the order in
// which they were written.
//
// Every order is turned into a sort key that compares as plain bytes (layout.go),
// so sorting, grouping and merging know nothing of fields or numbers.
package shuffle

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"mrfs/internal/base/identity"
	"mrfs/internal/format/dialect"
)

// Defaults and limits.
const (
	DefaultMemory = 512 << 20
	MaxReducers   = 100_000
	MaxRecord     = 1 << 30

	minShare = 256 << 10
	maxShare = 2 << 30 // arena offsets have 32 bits
)

// The built-in reducers. [Merge] applies them itself.
const (
	Count     = ":count"
	Sum       = ":sum"
	Min       = ":min"
	Max       = ":max"
	Aggregate = ":aggregate" // Hadoop's aggregate package; only with Options.Streaming
)

// Options describes a job's shuffle; a zero field takes its default. The map and
// reduce sides must be given the same ones.
type Options struct {
	Reducers  int    // partitions (1)
	KeyFields int    // leading fields that are the key (1)
	Sort      string // fields to order by, as in "1,2n,3r" (the key, as bytes)
	Memory    int64  // for all tasks that run at once; see Share
	NUL       bool   // records end with NUL instead of LF
	Combiner  string // a command, for the caller to turn into a CombineFunc
	Reduce    string // a built-in reducer, or a command for the caller to run

	KeyBy      string // the columns that are the key, in place of KeyFields
	TotalOrder bool   // partitions are ranges of the order, not hashes of the key
	Table      bool   // each writer's first record is its header
	// Rows are the rules by which columns are found; see [Options.ByColumns].
	Rows dialect.Rules `identity:"-"`
	// Plan comes from a [Survey] of the map side. Merge and Gather need it under Table and TotalOrder.
	Plan *Plan `identity:"-"`

	// Streaming, if set, selects Hadoop Streaming's conventions.
	Streaming *Streaming
}

// Streaming holds Hadoop's properties for the shuffle. Under it CR and CRLF also
// end a mapper's line, and every line reaches the reducer as key, ReduceSeparator,
// value, even if the value is empty. An empty separator means TAB.
type Streaming struct {
	MapSeparator    string // stream.map.output.field.separator; Options.KeyFields counts these
	ReduceSeparator string // stream.reduce.input.field.separator

	// Hadoop reads a combiner's output as it does a reducer's.
	CombinerSeparator string // stream.reduce.output.field.separator
	CombinerKeyFields int    // stream.num.reduce.output.key.fields

	KeySeparator     string // mapreduce.map.output.key.field.separator, for the options below
	KeyPartitioner   bool   // KeyFieldBasedPartitioner instead of HashPartitioner
	PartitionOptions string // mapreduce.partition.keypartitioner.options, as in "-k1,2"
	CompareOptions   string // mapreduce.partition.keycomparator.options; set only with KeyFieldBasedComparator

	IntegerKeys bool // keys are a LongWritable's digits or the like, and hash to their value
}

// Validate reports the first option that is wrong.
func (o Options) Validate() error {
	_, err := newLayout(o)
	return err
}

// Partitions returns the number of reducers in effect.
func (o Options) Partitions() int { return max(o.Reducers, 1) }

// Share returns the memory for each of so many tasks that run at once.
func (o Options) Share(tasks int) int64 {
	return cmp.Or(o.Memory, DefaultMemory) / int64(max(tasks, 1))
}

// Builtin reports whether Reduce is built in, so that Merge gives the job's
// result and there is no command to run.
func (o Options) Builtin() bool {
	return o.builtinName() != ""
}

func (o Options) builtinName() string {
	name, _ := o.builtin()
	return name
}

// builtin cuts ":sum distance" in two. The name is empty for a command.
func (o Options) builtin() (name, column string) {
	name, column, _ = strings.Cut(o.Reduce, " ")
	if name == Count || name == Sum || name == Min || name == Max || o.Reduce == Aggregate && o.Streaming != nil {
		return name, strings.TrimSpace(column)
	}
	return "", ""
}

// Implied reports whether the options ask for a shuffle though they name no reducer.
func (o Options) Implied() bool { return o.Sort != "" || o.KeyBy != "" || o.TotalOrder }

func (o Options) checkValues() error {
	switch name, column := o.builtin(); {
	case o.Reducers < 0 || o.Reducers > MaxReducers:
		return fmt.Errorf("--reducers must be from 1 to %d, not %d", MaxReducers, o.Reducers)
	case o.KeyFields < 0:
		return fmt.Errorf("--key-fields must be at least 1, not %d", o.KeyFields)
	case o.Memory < 0:
		return errors.New("--memory must not be negative")
	case looksBuiltin(o.Reduce) && !o.Builtin():
		return fmt.Errorf("there is no built-in reducer %q: use :count, :sum, :min or :max", o.Reduce)
	case name == Count && column != "":
		return fmt.Errorf("%s counts rows and takes no column; to count by %q, give it to --key-by", Count, column)
	case o.KeyBy != "" && o.KeyFields > 0:
		return errors.New("--key-by and --key-fields each say what the key is; keep one")
	case o.Streaming != nil && (o.ByColumns() || o.TotalOrder):
		return errors.New("--table, --key-by and --total-order do not apply to streaming: use mrfs run")
	case looksBuiltin(o.Combiner):
		return fmt.Errorf("--combiner takes a command, not %q: a built-in --reduce combines by itself", o.Combiner)
	case o.Streaming != nil && o.Sort != "":
		return errors.New("--sort does not apply to streaming: use KeyFieldBasedComparator")
	}
	return nil
}

// looksBuiltin tells ":avg" from a command that starts with the shell's ":".
func looksBuiltin(command string) bool {
	return len(command) > 1 && command[0] == ':' && 'a' <= command[1]|0x20 && command[1]|0x20 <= 'z'
}

// fingerprint covers all that decides what a map file holds.
func (o Options) fingerprint() uint32 {
	s := fmt.Appendf(nil, "%d %d %q %t", o.Partitions(), max(o.KeyFields, 1), o.Sort, o.NUL)
	if o.Builtin() {
		s = append(s, o.Reduce...)
	}
	if o.Streaming != nil {
		s = append(s, identity.Of(*o.Streaming)...)
	}
	if o.ByColumns() || o.TotalOrder {
		s = fmt.Appendf(s, " %q %t %t", o.KeyBy, o.Table, o.TotalOrder)
	}
	return crc32.ChecksumIEEE(s)
}

func clampShare(memory int64) int { return int(min(max(memory, minShare), maxShare)) }
