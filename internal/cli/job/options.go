package job

import (
	"slices"
	"strings"
	"time"

	"mrfs/internal/codec"
	"mrfs/outputs"
	"mrfs/reader"
	"mrfs/split"
)

// A Group is the options that belong together in the help. A command takes the
// groups that it has a use for; a job file may hold them all.
type Group string

// Inputs and Outputs hold the options that --set can give to one of them.
const (
	General Group = "Job"
	Inputs  Group = "Input"
	Outputs Group = "Output"
	Mount   Group = "Mount"
	Shuffle Group = "Shuffle"
	Run     Group = "Run"
)

type option struct {
	group      Group
	key, short string
	// help names the value in `backquotes`; a boolean has none.
	help string
	value
	// fits limits an option to formats with some trait. A format's own key needs
	// none, since the format's row lists it.
	fits *fit
}

// A target is what an option is set on: in for an input's, out for an output's.
type target struct {
	job *Job
	in  *split.Input
	out *outputs.Output
}

// A fit is the inputs that an option is for, and the words for them.
type fit struct {
	formats string
	test    func(reader.Options) bool
}

// takers fits the formats whose rows list a key; it is nil if none does.
func takers(key string) *fit {
	takes := func(o reader.Options) bool { return o.Takes(key) }
	names := slices.DeleteFunc(reader.Formats(), func(name string) bool { return !takes(reader.Options{Format: name}) })
	if len(names) == 0 {
		return nil
	}
	return &fit{"the format " + strings.Join(names, " or "), takes}
}

// fit is nil for an option that suits every format.
func (o option) fit() *fit {
	if o.fits != nil || o.group != Inputs {
		return o.fits
	}
	return takers(o.key)
}

var (
	anyText   = &fit{"text formats", reader.Options.IsText}
	headed    = &fit{"text formats of lines, parquet and avro", func(o reader.Options) bool { return lined.test(o) || o.Traits().Typed }}
	lined     = &fit{"text formats of lines", func(o reader.Options) bool { return o.IsText() && !o.Traits().Document }}
	delimited = &fit{takers("delimiter").formats + " (CSV fields have a separator)", takers("delimiter").test}
	counted   = &fit{"nline, csv, json, xml and records of several lines", func(o reader.Options) bool { return o.RecordsPerSplit() > 0 }}
	codecs    = strings.Join(codec.Names(), ", ")
)

func optionIndex(key string) int {
	return slices.IndexFunc(options, func(o option) bool { return o.key == key })
}

var options = []option{
	{General, "null", "z", "end records with NUL instead of LF, for records of several lines",
		flag(func(t target) *bool { return &t.job.NUL }), nil},
	{General, "table", "", "every stream is rows under one header: columns have names, and results keep one header",
		flag(func(t target) *bool { return &t.job.Table }), nil},
	{General, "only-new", "", "read only what earlier only-new jobs on this output have not, and append",
		flag(func(t target) *bool { return &t.job.OnlyNew }), nil},
	{General, "tmp", "", "keep caches, spools and spills in `DIR` (default $TMPDIR)",
		text(func(t target) *string { return &t.job.Tmp }), nil},
	{General, "cache-size", "", "bound decoded splits, and spools, to `SIZE` (default 4G)",
		size(1, func(t target) *int64 { return &t.job.CacheSize }), nil},
	{General, "anonymous", "", "sign no request to S3, as for a public bucket",
		flag(func(t target) *bool { return &t.job.Anonymous }), nil},

	{Inputs, "format", "", "`FORMAT`: auto (default), " + strings.Join(reader.Formats(), ", "),
		text(func(t target) *string { return &t.in.Reader.Format }), nil},
	{Inputs, "split-size", "", "set min-split and max-split to `SIZE`",
		both(size(1, func(t target) *int64 { return &t.in.MinSplit }), size(1, func(t target) *int64 { return &t.in.MaxSplit })), nil},
	{Inputs, "block-size", "", "the block's `SIZE` (default: the file's own on HDFS, else 128M)",
		size(1, func(t target) *int64 { return &t.in.BlockSize }), nil},
	{Inputs, "min-split", "", "cut no smaller than `SIZE`",
		size(0, func(t target) *int64 { return &t.in.MinSplit }), nil},
	{Inputs, "max-split", "", "cut no larger than `SIZE`",
		size(1, func(t target) *int64 { return &t.in.MaxSplit }), nil},
	{Inputs, "maps", "", "aim for `N` splits, by Hadoop's goal-size formula",
		count(1, func(t target) *int64 { return &t.in.Maps }), nil},
	{Inputs, "recursive", "", "descend into directories",
		flag(func(t target) *bool { return &t.in.Recursive }), nil},
	{Inputs, "include", "", "keep only files whose path matches `REGEX`",
		text(func(t target) *string { return &t.in.Include }), nil},
	{Inputs, "exclude", "", "drop files whose path matches `REGEX`",
		text(func(t target) *string { return &t.in.Exclude }), nil},
	{Inputs, "allow-unfinished", "", "read a directory that an mrfs job has begun and not committed",
		flag(func(t target) *bool { return &t.in.AllowUnfinished }), nil},
	{Inputs, "members", "", "read only these members of a zip or tar, as a `GLOB`",
		text(func(t target) *string { return &t.in.Members }), nil},
	{Inputs, "combine", "", "pack small files into splits of max-split",
		flag(func(t target) *bool { return &t.in.Combine }), nil},
	{Inputs, "head", "", "read only the first `N` records, as one split",
		count(1, func(t target) *int64 { return &t.in.Head }), nil},
	{Inputs, "codec", "", "`CODEC`, whatever the extension: none, " + strings.Join(codec.Readable(), ", "),
		text(func(t target) *string { return &t.in.Reader.Codec }), nil},
	{Inputs, "split-compressed", "", "cut gzip, zstd and xz files into splits too, by their stored bytes",
		flag(func(t target) *bool { return &t.in.Reader.SplitCompressed }), nil},
	{Inputs, "decode", "", "pipe each file through `CMD` first, as in 'lzop -dc'; a file is then one split",
		text(func(t target) *string { return &t.in.Reader.Decode }), nil},
	{Inputs, "encoding", "", "the text's `ENCODING`, if not UTF-8: gbk, latin1, ...",
		text(func(t target) *string { return &t.in.Reader.Encoding }), anyText},
	{Inputs, "newline", "", "`MODE`: auto (default: by the first line), any (LF, CR and CRLF), lf",
		text(func(t target) *string { return &t.in.Reader.Newline }), lined},
	{Inputs, "delimiter", "", "records end with `BYTES` (takes \\n \\r \\t \\0 \\\\ \\xNN \\NNN)",
		escaped(func(t target) *string { return &t.in.Reader.Delimiter }), delimited},
	{Inputs, "record-start", "", "a record starts at each line that matches `REGEX`",
		text(func(t target) *string { return &t.in.Reader.RecordStart }), nil},
	{Inputs, "record-lines", "", "a record is `N` lines",
		count(1, func(t target) *int64 { return &t.in.Reader.RecordLines }), nil},
	{Inputs, "header", "", "`MODE` for each file's first record: none (default), repeat, drop",
		text(func(t target) *string { return &t.in.Reader.Header }), headed},
	{Inputs, "separator", "", "`BYTES` between key and value (kv), or between fields (csv)",
		escaped(func(t target) *string { return &t.in.Reader.Separator }), nil},
	{Inputs, "quote", "", "the `BYTE` that quotes a field (default \"), or none (csv)",
		escaped(func(t target) *string { return &t.in.Reader.Quote }), nil},
	{Inputs, "escape", "", "the `BYTE` that makes the next one data, such as \\ (csv)",
		escaped(func(t target) *string { return &t.in.Reader.Escape }), nil},
	{Inputs, "skip", "", "drop each file's first `LINES`: a count, or all that match a regex",
		text(func(t target) *string { return &t.in.Reader.Skip }), lined},
	{Inputs, "header-match", "", "the header is all leading lines that match `REGEX`, as ^# for VCF",
		text(func(t target) *string { return &t.in.Reader.HeaderMatch }), lined},
	{Inputs, "lines", "", "put `N` records in each split",
		count(1, func(t target) *int64 { return &t.in.Reader.Lines }), counted},
	{Inputs, "element", "", "the `NAME` of a record's element (xml), or the key of the array of records (json)",
		text(func(t target) *string { return &t.in.Reader.Element }), nil},
	{Inputs, "record-size", "", "each record has `SIZE` bytes (fixed)",
		size(1, func(t target) *int64 { return &t.in.Reader.RecordSize }), nil},
	{Inputs, "filter", "", "keep records by key: `FILTER` is regex:RE, percent:N or md5:N (sequence)",
		text(func(t target) *string { return &t.in.Reader.Filter }), nil},
	{Inputs, "binary", "", "show keys and values as hex of their stored bytes (sequence)",
		flag(func(t target) *bool { return &t.in.Reader.Binary }), nil},
	{Inputs, "generic", "", "a GenericWritable's `TYPES`, as in int,text (sequence)",
		text(func(t target) *string { return &t.in.Reader.Generic }), nil},
	{Inputs, "as", "", "show each row as `STYLE`: jsonl (default), csv or tsv (parquet, avro)",
		text(func(t target) *string { return &t.in.Reader.As }), nil},
	{Inputs, "columns", "", "show only these `NAMES`, of columns or NAME=VALUE directories (parquet, avro)",
		text(func(t target) *string { return &t.in.Reader.Columns }), nil},
	{Inputs, "key", "", "put `KEY` (offset or path) and a TAB before each record",
		text(func(t target) *string { return &t.in.Reader.Key }), nil},
	{Inputs, "suffix", "", "append `TEXT` to split names",
		text(func(t target) *string { return &t.in.Suffix }), nil},
	{Inputs, "max-record", "", "refuse a record longer than `SIZE` (default 256M)",
		size(1, func(t target) *int64 { return &t.in.Reader.MaxRecord }), nil},
	{Inputs, "map", "", "run: the mapper `CMD` (default: identity)",
		value{set: func(t target, v string) error { t.job.Mappers[t.in.Name] = v; return nil }}, nil},

	{Outputs, "out-format", "", "`FORMAT`: text (default), sequence from key TAB value lines, or parquet",
		text(func(t target) *string { return &t.out.Format }), nil},
	{Outputs, "out-types", "", "a SequenceFile's `TYPES` (default text,text)",
		text(func(t target) *string { return &t.out.Types }), nil},
	{Outputs, "out-schema", "", "a Parquet file's `COLUMNS`, as in id:long,price:decimal(9,2); or input",
		text(func(t target) *string { return &t.out.Schema }), nil},
	{Outputs, "compress", "", "`CODEC`: " + codecs,
		text(func(t target) *string { return &t.out.Compress }), nil},
	{Outputs, "route", "", "send each record to `PATH`, its first field filling {key}, and a column each {col:NAME}",
		text(func(t target) *string { return &t.out.Route }), nil},
	{Outputs, "route-by", "", "take the key from this CSV `COLUMN` (a number or a name)",
		text(func(t target) *string { return &t.out.RouteBy }), nil},
	{Outputs, "out-header", "", "put `LINE` atop each file; input for the input's header",
		text(func(t target) *string { return &t.out.Header }), nil},
	{Outputs, "out-suffix", "", "end each file's name with `TEXT`, before a codec's extension",
		text(func(t target) *string { return &t.out.Suffix }), nil},
	{Outputs, "if-exists", "", "`MODE` if DIR holds files: fail (default), append, replace",
		text(func(t target) *string { return &t.out.IfExists }), nil},

	{Mount, "atomic", "", "keep outputs out of sight until the commit",
		flag(func(t target) *bool { return &t.job.Atomic }), nil},
	{Mount, "allow-other", "", "let other users in, as far as permissions allow",
		flag(func(t target) *bool { return &t.job.AllowOther }), nil},
	{Mount, "exact-sizes", "", "decode splits for ls -l too, however large the input",
		flag(func(t target) *bool { return &t.job.ExactSizes }), nil},

	{Shuffle, "reduce", "", "the reducer `CMD`, or :count, :sum, :min, :max; the last three may name a column",
		text(func(t target) *string { return &t.job.Shuffle.Reduce }), nil},
	{Shuffle, "combiner", "", "the combiner `CMD`",
		text(func(t target) *string { return &t.job.Shuffle.Combiner }), nil},
	{Shuffle, "reducers", "", "shuffle into `N` partitions",
		count(1, func(t target) *int { return &t.job.Shuffle.Reducers }), nil},
	{Shuffle, "key-fields", "", "the key is the first `N` TAB-separated fields (default 1)",
		count(1, func(t target) *int { return &t.job.Shuffle.KeyFields }), nil},
	{Shuffle, "key-by", "", "the key is these `COLUMNS`, by number or, under --table, by name",
		text(func(t target) *string { return &t.job.Shuffle.KeyBy }), nil},
	{Shuffle, "sort", "", "order by `SPEC`, as in 1,2n,3gr or city,size:nr (default: the key as bytes)",
		text(func(t target) *string { return &t.job.Shuffle.Sort }), nil},
	{Shuffle, "total-order", "", "sort across the parts too, and make them of about equal size",
		flag(func(t target) *bool { return &t.job.Shuffle.TotalOrder }), nil},
	{Shuffle, "memory", "", "`SIZE` for the whole shuffle, and for routing; the rest spills to --tmp (default 512M)",
		size(1, func(t target) *int64 { return &t.job.Shuffle.Memory }), nil},

	{Run, "jobs", "j", "run `N` tasks at once (default: the CPUs)",
		count(1, func(t target) *int { return &t.job.Run.Jobs }), nil},
	{Run, "retries", "", "try a failed task `N` more times (default 0; 3 on a cluster)",
		count(0, func(t target) *int { return &t.job.Run.Retries }), nil},
	{Run, "timeout", "", "fail an attempt after `DURATION`, as in 90s or 2h",
		duration(func(t target) *time.Duration { return &t.job.Run.Timeout }), nil},
	{Run, "resume", "", "go on with a failed job's plan and finished tasks",
		flag(func(t target) *bool { return &t.job.Run.Resume }), nil},
	{Run, "skip-bad", "", "go on without up to `N` records that a mapper fails on; with 0, name the first",
		both(count(0, func(t target) *int { return &t.job.Run.MostBad }), implies(func(t target) *bool { return &t.job.Run.SkipsBad })), nil},
	{Run, "replay", "", "print the input of `TASK`, such as r-00003, and publish nothing",
		text(func(t target) *string { return &t.job.Run.Replay }), nil},
	{Run, "engine", "", "where tasks run: `ENGINE` is local (default), slurm or yarn",
		text(func(t target) *string { return &t.job.Run.Engine }), nil},
	{Run, "engine-arg", "", "pass `ARG` to the engine's submit command; repeatable",
		list(func(t target) *[]string { return &t.job.Run.EngineArgs }), nil},
	{Run, "speculate", "", "on a cluster, start a second attempt at a task that lags",
		flag(func(t target) *bool { return &t.job.Run.Speculate }), nil},
	{Run, "file", "", "ship `PATH` with the tasks; repeatable",
		list(func(t target) *[]string { return &t.job.Run.Files }), nil},
	{Run, "dry-run", "", "print the plan and run nothing",
		flag(func(t target) *bool { return &t.job.Run.DryRun }), nil},
	{Run, "quiet", "q", "print no summary",
		flag(func(t target) *bool { return &t.job.Run.Quiet }), nil},
}
