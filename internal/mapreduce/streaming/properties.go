package streaming

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mrfs/internal/cli/job"
	"mrfs/internal/hadoop/xmlconf"
)

// The properties that have two names, or that a flag sets.
const (
	defaultFS        = "fs.defaultFS"
	mapCount         = "mapreduce.job.maps"
	reduces          = "mapreduce.job.reduces"
	jobName          = "mapreduce.job.name"
	inputDir         = "mapreduce.input.fileinputformat.inputdir"
	minSplit         = "mapreduce.input.fileinputformat.split.minsize"
	maxSplit         = "mapreduce.input.fileinputformat.split.maxsize"
	recursive        = "mapreduce.input.fileinputformat.input.dir.recursive"
	pathFilter       = "mapreduce.input.pathFilter.class"
	linesPerMap      = "mapreduce.input.lineinputformat.linespermap"
	keyValueEnd      = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
	keySeparator     = "mapreduce.map.output.key.field.separator"
	partitionOptions = "mapreduce.partition.keypartitioner.options"
	compareOptions   = "mapreduce.partition.keycomparator.options"
	comparator       = "mapreduce.job.output.key.comparator.class"
	groupComparator  = "mapreduce.job.output.group.comparator.class"
	mapKeyClass      = "mapreduce.map.output.key.class"
	keyClass         = "mapreduce.job.output.key.class"
	valueClass       = "mapreduce.job.output.value.class"
	outputDir        = "mapreduce.output.fileoutputformat.outputdir"
	outputSeparator  = "mapreduce.output.textoutputformat.separator"
	compress         = "mapreduce.output.fileoutputformat.compress"
	compressCodec    = "mapreduce.output.fileoutputformat.compress.codec"
	compressType     = "mapreduce.output.fileoutputformat.compress.type"
	inputFormat      = "mapred.input.format.class"
	outputFormat     = "mapred.output.format.class"
	partitioner      = "mapred.partitioner.class"
)

var newNames = map[string]string{
	"fs.default.name":                      defaultFS,
	"mapred.map.tasks":                     mapCount,
	"mapred.reduce.tasks":                  reduces,
	"mapred.job.name":                      jobName,
	"mapred.input.dir":                     inputDir,
	"mapred.min.split.size":                minSplit,
	"mapred.max.split.size":                maxSplit,
	"mapred.input.dir.recursive":           recursive,
	"mapred.input.pathFilter.class":        pathFilter,
	"mapred.line.input.format.linespermap": linesPerMap,
	"key.value.separator.in.input.line":    keyValueEnd,
	"map.output.key.field.separator":       keySeparator,
	"mapred.text.key.partitioner.options":  partitionOptions,
	"mapred.text.key.comparator.options":   compareOptions,
	"mapred.output.key.comparator.class":   comparator,
	"mapred.output.value.groupfn.class":    groupComparator,
	"mapred.mapoutput.key.class":           mapKeyClass,
	"mapred.output.key.class":              keyClass,
	"mapred.output.value.class":            valueClass,
	"mapred.output.dir":                    outputDir,
	"mapred.textoutputformat.separator":    outputSeparator,
	"mapred.output.compress":               compress,
	"mapred.output.compression.codec":      compressCodec,
	"mapred.output.compression.type":       compressType,
}

// properties are kept under their new names.
type properties map[string]string

func (p properties) set(name, value string) { p[cmp.Or(newNames[name], name)] = value }

func (c *Call) readConf(file string) error {
	found, err := xmlconf.Read(file)
	for _, p := range found {
		c.fromConf.set(p.Name, p.Value)
	}
	return err
}

var notInVariable = regexp.MustCompile(`[^A-Za-z0-9]`)

// variables gives each property under all its names. The task counts are left
// to the runner, which knows them.
func (p properties) variables() []string {
	all := maps.Clone(p)
	maps.DeleteFunc(all, func(name, value string) bool { return value == "" || name == mapCount || name == reduces })
	for old, name := range newNames {
		if value, ok := all[name]; ok {
			all[old] = value
		}
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		env = append(env, notInVariable.ReplaceAllString(name, "_")+"="+all[name])
	}
	return env
}

// settings read properties, and keep the first mistake. An empty value counts
// as none, since it does not survive Hadoop's job file either.
type settings struct {
	properties
	err error
}

func (s *settings) fail(format string, args ...any) {
	s.err = cmp.Or(s.err, fmt.Errorf(format, args...))
}

// label names a property as its user is likely to have set it.
func label(name string) string {
	return cmp.Or(map[string]string{
		reduces: "-numReduceTasks (" + reduces + ")", inputFormat: "-inputformat", outputFormat: "-outputformat", partitioner: "-partitioner",
	}[name], name)
}

func (s *settings) word(name string) string { return strings.TrimSpace(s.properties[name]) }

func (s *settings) separator(name string) string { return cmp.Or(s.properties[name], "\t") }

func (s *settings) count(name string, least, fallback int) int {
	text := s.word(name)
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || int(n) < least {
		s.fail("%s: %q is not a whole number of at least %d", label(name), text, least)
	}
	return int(n)
}

func (s *settings) size(name string) int64 {
	n, err := job.ParseSize(cmp.Or(s.word(name), "0"))
	if err != nil {
		s.fail("%s: %w", name, err)
	}
	return n
}

func (s *settings) flag(name string, fallback bool) bool {
	switch text := s.word(name); strings.ToLower(text) {
	case "true":
		return true
	case "false":
		return false
	case "":
	default:
		s.fail("%s: %q is neither true nor false", name, text)
	}
	return fallback
}

// hadoopClass returns the simple name of a class in one of Hadoop's packages,
// and any other name as it is.
func hadoopClass(name string) string {
	if !strings.HasPrefix(name, "org.apache.hadoop.") {
		return name
	}
	return name[strings.LastIndexByte(name, '.')+1:]
}

// class returns which of the known classes a property names; the first, if none.
func (s *settings) class(name string, known ...string) string {
	class := cmp.Or(hadoopClass(s.word(name)), known[0])
	if !slices.Contains(known, class) {
		s.fail("%s: mrfs does not know the Java class %s; it knows %s", label(name), s.word(name), strings.Join(known, ", "))
		return known[0]
	}
	return class
}
