package job

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"mrfs/outputs"
	"mrfs/split"
	"mrfs/store"
)

// GroupAnnotation is the flag annotation that holds its Group.
const GroupAnnotation = "group"

// Flags collects a JOB from a command line.
type Flags struct {
	set  *pflag.FlagSet
	file string
	spec spec
	// argsBeforeInput places PATH arguments among the -i flags.
	argsBeforeInput []int
	inputs          []string
}

// Bind adds JOB's flags to set, with those of any further groups.
func Bind(set *pflag.FlagSet, further ...Group) *Flags {
	f := &Flags{set: set}
	add := func(group Group, key, short, help string, v flagValue) {
		flag := set.VarPF(v, key, short, help)
		flag.Annotations = map[string][]string{GroupAnnotation: {string(group)}}
		if v.isFlag {
			flag.NoOptDefVal = "true"
		}
	}
	add(General, "in", "i", "add the input `[NAME=]GLOB[,GLOB...]`; repeatable", flagValue{take: f.addInput})
	add(General, "out", "o", "add the output `[NAME=]DIR`; repeatable", flagValue{take: f.addOutput})
	add(General, "set", "", "give one input or output an option: `NAME.KEY=VALUE`", flagValue{take: f.addSetting})
	add(General, "job", "f", "read the job from a TOML `FILE`; flags win", flagValue{take: f.setFile})
	for _, opt := range options {
		if slices.Contains(append([]Group{General, Inputs, Outputs}, further...), opt.group) {
			add(opt.group, opt.key, opt.short, opt.help, flagValue{isFlag: opt.isFlag, take: func(text string) error {
				f.spec.settings = append(f.spec.settings, Setting{Key: opt.key, Value: text})
				return nil
			}})
		}
	}
	return f
}

type flagValue struct {
	isFlag bool
	take   func(string) error
}

func (v flagValue) Set(text string) error { return v.take(text) }

func (flagValue) String() string { return "" }

func (v flagValue) Type() string {
	if v.isFlag {
		return "bool"
	}
	return "string"
}

var nameSyntax = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

// cutName separates [NAME=]VALUE.
func cutName(text string) (name, value string) {
	if name, value, found := strings.Cut(text, "="); found && nameSyntax.MatchString(name) {
		return name, value
	}
	return Main, text
}

func (f *Flags) addInput(text string) error {
	f.inputs = append(f.inputs, text)
	f.argsBeforeInput = append(f.argsBeforeInput, f.set.NArg())
	return nil
}

func (f *Flags) addOutput(text string) error {
	name, dir := cutName(text)
	if slices.ContainsFunc(f.spec.outputs, outputNamed(name)) {
		return fmt.Errorf("there is an output named %s already; name each, as in -o NAME=DIR", name)
	}
	f.spec.outputs = append(f.spec.outputs, outputs.Output{Name: name, Dir: dir})
	return nil
}

func (f *Flags) addSetting(text string) error {
	target, value, hasValue := strings.Cut(text, "=")
	name, key, hasKey := strings.Cut(target, ".")
	if !hasValue || !hasKey || name == "" {
		return fmt.Errorf("write NAME.KEY=VALUE, as in %s.split-size=64M", Main)
	}
	f.spec.settings = append(f.spec.settings, Setting{name, key, value})
	return nil
}

func (f *Flags) setFile(name string) error {
	if f.file != "" {
		return fmt.Errorf("a job has one file, and %s is given already", f.file)
	}
	f.file = name
	return nil
}

// Job builds the job, once the flags are parsed. Its PATH arguments are those
// of the command line from index from up to to. Every error is a UsageError.
func (f *Flags) Job(st store.Store, from, to int) (*Job, error) {
	args := f.set.Args()
	addArgs := func(upTo int) {
		for ; from < min(upTo, to); from++ {
			f.spec.addPaths(Main, split.Path{Glob: args[from], MayBeLiteral: true})
		}
	}
	for i, text := range f.inputs {
		addArgs(f.argsBeforeInput[i])
		name, glob := cutName(text)
		f.spec.addPaths(name, split.Path{Glob: glob})
	}
	addArgs(to)

	var fromFile spec
	if f.file != "" {
		var err error
		if fromFile, err = readFile(f.file); err != nil {
			return nil, UsageError{err}
		}
	}
	j, err := build(st, fromFile, f.spec)
	if err != nil {
		return nil, UsageError{err}
	}
	return j, nil
}
