package streaming

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mrfs/internal/cli/job"
	"mrfs/internal/codec"
	"mrfs/internal/hadoop/globlist"
	"mrfs/internal/mapreduce/runner"
	"mrfs/internal/mapreduce/shuffle"
	"mrfs/internal/mapreduce/streaming/protocol"
	"mrfs/outputs"
	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

// Hadoop's defaults.
const (
	defaultMaps    = 2
	localBlockSize = 32 << 20
)

// A builder makes a job of a Call.
type builder struct {
	*Call
	settings
	store store.Store
	site  Site

	in      split.Input
	out     outputs.Output
	shuffle shuffle.Options
	rules   protocol.Rules
	shipped []runner.File
	// mapScript is empty for the identity, which passes the input's keys on.
	mapScript string
	// join is what the output takes between a key and its value.
	join string
}

func (b *builder) warn(message string) { b.Warnings = append(b.Warnings, message) }

// Apply gives j its input, output and shuffle, and returns what its tasks do.
func (c *Call) Apply(j *job.Job, st store.Store, site Site) (runner.Program, error) {
	if len(c.inputs) == 0 || c.output == "" {
		return runner.Program{}, job.Usagef("both -input and -output are needed; see mrfs streaming --help")
	}
	b := &builder{Call: c, settings: settings{properties: properties{jobName: "streamjob"}}, store: st, site: site}
	for _, layer := range []properties{c.fromConf, c.defined, c.fromFlags} {
		maps.Copy(b.properties, layer)
	}
	if err := b.locate(); err != nil {
		return runner.Program{}, err
	}
	b.shuffle.Memory = j.Shuffle.Memory
	if err := b.configure(); err != nil {
		return runner.Program{}, job.UsageError{Err: err}
	}
	if !j.Run.Resume {
		if err := checkFree(st, b.out.Dir); err != nil {
			return runner.Program{}, err
		}
	}
	j.Inputs, j.Outputs, j.NUL = []split.Input{b.in}, []outputs.Output{b.out}, b.in.Reader.Terminator == "\x00"
	j.Run.Shipped = b.shipped
	return runner.Program{
		Mappers: map[string]string{job.Main: b.mapScript}, Shuffle: b.shuffle,
		Env: append(b.variables(), c.env...), Conventions: b.rules,
	}, nil
}

// locate finds the inputs, the output and the files to ship.
func (b *builder) locate() (err error) {
	b.in.Name, b.out.Name = job.Main, job.Main
	var globs []string
	for _, list := range b.inputs {
		for _, typed := range globlist.Cut(list) {
			glob, err := b.qualify(typed)
			if err != nil {
				return err
			}
			b.in.Paths, globs = append(b.in.Paths, split.Path{Glob: glob, MayBeLiteral: true}), append(globs, glob)
		}
	}
	if b.out.Dir, err = b.resolve(b.output); err != nil {
		return err
	}
	b.properties[outputDir] = b.out.Dir
	if store.TraitsOf(b.store, b.out.Dir).OSPaths {
		b.properties[outputDir] = "file:" + b.out.Dir
	}
	// The kernel refuses a variable of 128 KiB, and a shell's glob can make one.
	if list := strings.Join(globs, ","); len(list) < 20_000 {
		b.properties[inputDir] = list
	}
	return b.findFiles()
}

func (b *builder) configure() error {
	for _, name := range []string{pathFilter, groupComparator} {
		if class := b.word(name); class != "" {
			b.fail("%s: mrfs does not know the Java class %s", name, class)
		}
	}
	for _, name := range []string{"stream.map.input", "stream.map.output", "stream.reduce.input", "stream.reduce.output"} {
		if err := onlyText(cmp.Or(b.word(name), "text")); err != nil {
			b.fail("%s: %w", name, err)
		}
	}
	b.mapScript = b.script("mapper", b.mapper, "IdentityMapper")
	b.chooseOutput()
	b.chooseInput()
	b.sizeSplits()
	if b.shuffle.Reducers = b.count(reduces, 0, 1); b.reducer == "NONE" || b.shuffle.Reducers == 0 {
		b.mapOnly()
	} else {
		b.chooseReducer()
		b.partitionAndSort()
		b.chooseSeparators()
	}
	if b.out.Format == "sequence" && b.rules.Output == (protocol.Lines{}) {
		b.keepTypes()
	}
	return cmp.Or(b.err, b.in.Validate(), b.out.Validate(), b.shuffle.Validate())
}

func (b *builder) chooseOutput() {
	format := b.class(outputFormat, "TextOutputFormat", "SequenceFileOutputFormat", "NullOutputFormat")
	b.rules.Discard = format == "NullOutputFormat"
	b.rules.Lazy = b.lazy || b.rules.Discard
	b.join = b.separator(outputSeparator)
	compressed := b.flag(compress, false)
	if format == "SequenceFileOutputFormat" {
		b.out.Format, b.out.KeyEnd, b.join = "sequence", protocol.KeyEnd, protocol.KeyEnd
		compressed = compressed && !strings.EqualFold(b.word(compressType), "NONE")
	}
	if !compressed {
		return
	}
	class := cmp.Or(b.word(compressCodec), "org.apache.hadoop.io.compress.DefaultCodec")
	if c := codec.ByClass(class); c != nil {
		b.out.Compress = c.Name
		return
	}
	var known []string
	for _, name := range codec.Names() {
		known = append(known, hadoopClass(codec.ByName(name).Class()))
	}
	b.fail("%s: mrfs does not know the Java class %s; it knows %s, in org.apache.hadoop.io.compress", compressCodec, class, strings.Join(known, ", "))
}

func (b *builder) chooseInput() {
	format := b.class(inputFormat, "TextInputFormat", "KeyValueTextInputFormat", "NLineInputFormat",
		"CombineTextInputFormat", "SequenceFileInputFormat", "SequenceFileAsTextInputFormat")
	r := reader.Options{Format: "text", Newline: "any", Key: "offset", Raw: true, Terminator: "\n"}
	switch format {
	case "TextInputFormat", "CombineTextInputFormat":
		r.Delimiter, b.in.Combine = b.properties["textinputformat.record.delimiter"], format != "TextInputFormat"
	case "NLineInputFormat":
		r.Format, r.Lines = "nline", int64(b.count(linesPerMap, 1, 1))
	case "KeyValueTextInputFormat":
		separator := b.separator(keyValueEnd)
		_, first := utf8.DecodeRuneInString(separator)
		if r.Format, r.Key, r.Separator = "kv", "", separator[:first]; first < len(separator) {
			b.warn(keyValueEnd + ": as in Hadoop, only the first character of " + strconv.Quote(separator) + " counts")
		}
	default:
		// A BytesWritable's content reaches only a command; all else gets its toString.
		r.Format, r.Key, r.HexBytes = "sequence", "", b.mapScript == "" || format == "SequenceFileAsTextInputFormat"
	}
	if b.mapScript != "" {
		r.KeyEnd = b.separator("stream.map.input.field.separator")
		if b.flag("stream.map.input.ignoreKey", format == "TextInputFormat") {
			r.NoKey, r.Key = r.Key == "", ""
		}
	}
	b.in.Reader, b.in.Recursive = r, b.flag(recursive, false)
}

func (b *builder) sizeSplits() {
	b.in.Maps, b.in.MinSplit = int64(max(b.count(mapCount, 0, defaultMaps), 1)), b.size(minSplit)
	if limit := b.size(maxSplit); b.in.Combine {
		b.in.MaxSplit = cmp.Or(limit, math.MaxInt64/2)
	} else if limit > 0 {
		b.warn(maxSplit + " has no effect, as in Hadoop Streaming; for smaller splits, raise " + mapCount)
	}
	remote := func(p split.Path) bool {
		root, _ := store.Cut(p.Glob)
		return root != "" && !strings.HasPrefix(root, "file:")
	}
	if !slices.ContainsFunc(b.in.Paths, remote) {
		b.in.BlockSize = cmp.Or(b.size("fs.local.block.size"), localBlockSize)
	}
}

// linesOf says how the stdout of a stage, map or reduce, is cut.
func (b *builder) linesOf(stage string) protocol.Lines {
	return protocol.Lines{
		Separator: b.separator("stream." + stage + ".output.field.separator"),
		KeyFields: b.count("stream.num."+stage+".output.key.fields", 1, 1),
		Join:      b.join,
	}
}

func (b *builder) mapOnly() {
	b.shuffle = shuffle.Options{}
	if b.mapScript != "" {
		b.rules.Output = b.linesOf("map")
	} else if b.in.Reader.KeyEnd = b.join; b.out.Format == "sequence" {
		b.in.Reader.Terminator = "\x00" // a value may hold line ends
	}
}

func (b *builder) partitionAndSort() {
	s := &shuffle.Streaming{KeySeparator: b.separator(keySeparator)}
	b.shuffle.Streaming = s
	if b.class(partitioner, "HashPartitioner", "KeyFieldBasedPartitioner") != "HashPartitioner" {
		s.KeyPartitioner, s.PartitionOptions = true, b.word(partitionOptions)
		if n := b.count("num.key.fields.for.partition", 0, 0); n > 0 {
			s.PartitionOptions = "-k1," + strconv.Itoa(n)
		}
	}
	if b.class(comparator, "Text$Comparator", "KeyFieldBasedComparator") == "KeyFieldBasedComparator" {
		s.CompareOptions = b.word(compareOptions)
	}
	if b.mapScript != "" {
		lines := b.linesOf("map")
		s.MapSeparator, b.shuffle.KeyFields = lines.Separator, lines.KeyFields
		return
	}
	// A kv key holds anything but its own separator.
	s.MapSeparator, b.in.Reader.KeyEnd = b.in.Reader.Separator, b.in.Reader.Separator
	if s.IntegerKeys = b.identityKeysAreIntegers(); s.IntegerKeys {
		s.CompareOptions = "-n"
	}
}

// identityKeysAreIntegers reports whether the input's own keys sort as numbers.
func (b *builder) identityKeysAreIntegers() bool {
	if hadoopClass(b.word(inputFormat)) != "SequenceFileInputFormat" {
		return b.in.Reader.Key == "offset"
	}
	name := mapKeyClass
	if b.word(name) == "" {
		name = keyClass
	}
	if b.word(name) == "" {
		b.fail("with no -mapper the SequenceFile's own keys are sorted; name their class with -D %s, or add -mapper cat", mapKeyClass)
	}
	return b.class(name, "Text", "LongWritable", "IntWritable", "VLongWritable", "VIntWritable") != "Text"
}

func (b *builder) chooseReducer() {
	if strings.EqualFold(b.reducer, "aggregate") || hadoopClass(b.reducer) == "ValueAggregatorReducer" {
		b.shuffle.Reduce = shuffle.Aggregate // which Hadoop makes the combiner too
		return
	}
	b.shuffle.Reduce = b.script("reducer", b.reducer, "IdentityReducer")
	b.shuffle.Combiner = b.script("combiner", b.combiner, "IdentityReducer")
}

// chooseSeparators says how the sorted records are shown, and the result is cut.
func (b *builder) chooseSeparators() {
	s, lines := b.shuffle.Streaming, b.linesOf("reduce")
	if b.shuffle.Reduce == shuffle.Aggregate {
		b.rules.Output = protocol.Lines{Separator: "\t", KeyFields: 1, Join: b.join}
		if s.MapSeparator == "\t" {
			b.rules.Output.KeyFields = max(b.shuffle.KeyFields, 1)
		}
		return
	}
	s.ReduceSeparator = b.separator("stream.reduce.input.field.separator")
	s.CombinerSeparator, s.CombinerKeyFields = lines.Separator, lines.KeyFields
	switch {
	case b.shuffle.Reduce != "":
		b.rules.Output = lines
	case b.shuffle.Combiner == "" || s.ReduceSeparator == b.join:
		s.ReduceSeparator = b.join
	default:
		// The combiner and the output read the same sorted records, and differ in this.
		b.rules.CombinerSeparator, b.rules.ResultSeparator, s.ReduceSeparator = s.ReduceSeparator, b.join, protocol.KeyEnd
	}
}

// keepTypes sets a SequenceFile's types where no command has turned all to text.
func (b *builder) keepTypes() {
	classes := []string{"Text", "LongWritable", "IntWritable", "VLongWritable", "VIntWritable",
		"FloatWritable", "DoubleWritable", "BooleanWritable", "BytesWritable", "NullWritable"}
	typeOf := func(name string) string {
		return strings.ToLower(strings.TrimSuffix(b.class(name, classes...), "Writable"))
	}
	key := typeOf(keyClass)
	if b.word(keyClass) == "" && b.mapScript == "" && b.in.Reader.Key == "offset" {
		key = "long"
	}
	b.out.Types = key + "," + typeOf(valueClass)
}
