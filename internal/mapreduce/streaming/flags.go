// Package streaming turns Hadoop Streaming's command line into a job.
package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Call is a parsed command line.
type Call struct {
	// Rest holds the flags that are not Hadoop's, with their values.
	Rest []string
	// Warnings tell of what the job passes over.
	Warnings []string

	inputs, env               []string
	output                    string
	mapper, combiner, reducer string
	lazy                      bool
	files                     []fileSpec
	// Whatever their order, flags win over -D, and -D over -conf.
	fromConf, defined, fromFlags properties
}

// A flag is one of Hadoop's. It has no value if arg is empty, and takes all the
// words up to the next flag if arg ends in dots.
type flag struct {
	name, arg, help string
	set             func(c *Call, value string) error
}

var flags = []flag{
	{"input", "PATH...", "files, directories or globs, with commas or spaces between; repeatable",
		func(c *Call, v string) error { c.inputs = append(c.inputs, v); return nil }},
	{"output", "DIR", "where the part files go; it must not exist", once(func(c *Call) *string { return &c.output })},
	{"mapper", "CMD", "a program and its arguments, not run by a shell (default: IdentityMapper)", once(func(c *Call) *string { return &c.mapper })},
	{"combiner", "CMD", "likewise, on each mapper's sorted output", once(func(c *Call) *string { return &c.combiner })},
	{"reducer", "CMD", "likewise, or NONE, or aggregate (default: IdentityReducer)", once(func(c *Call) *string { return &c.reducer })},
	{"numReduceTasks", "N", "partitions (default 1); with 0 the mappers write the part files", property(reduces)},
	{"inputformat", "CLASS", "TextInputFormat (default), KeyValueTextInputFormat, NLineInputFormat, ...", property(inputFormat)},
	{"outputformat", "CLASS", "TextOutputFormat (default), SequenceFileOutputFormat, NullOutputFormat", property(outputFormat)},
	{"partitioner", "CLASS", "HashPartitioner (default) or KeyFieldBasedPartitioner", property(partitioner)},
	{"file", "PATH...", "put local files in each task's directory; repeatable", (*Call).addFile},
	{"files", "LIST", "likewise, as PATH[#NAME],PATH[#NAME]...", (*Call).addFiles},
	{"cacheFile", "PATH#NAME", "likewise, from the default file system", (*Call).addCacheFile},
	{"cmdenv", "NAME=VALUE", "set a variable for the commands; repeatable", (*Call).addVariable},
	{"lazyOutput", "", "make no empty part files", func(c *Call, _ string) error { c.lazy = true; return nil }},
	{"D", "NAME=VALUE", "set a property, by its old or new name; repeatable", (*Call).define},
	{"jobconf", "NAME=VALUE", "the same as -D", (*Call).define},
	{"conf", "FILE", "read properties from a Hadoop XML file", (*Call).readConf},
	{"fs", "URI", "the default file system, in place of fs.defaultFS", property(defaultFS)},

	// These have no help, as they are of no use here.
	{"jt", "ADDRESS", "", passOver("-jt has no effect; --engine says where tasks run")},
	{"libjars", "LIST", "", passOver("-libjars has no effect, as mrfs runs no Java classes")},
	{"verbose", "", "", func(*Call, string) error { return nil }},
	{"info", "", "", (*Call).askForHelp},
	{"help", "", "", (*Call).askForHelp},
	{"io", "ID", "", func(_ *Call, v string) error { return onlyText(v) }},
	{"archives", "LIST", "", refuse("unpack the archive, and ship its directory with -files")},
	{"cacheArchive", "PATH#NAME", "", refuse("unpack the archive, and ship its directory with -files")},
	{"inputreader", "SPEC", "", refuse("set -D textinputformat.record.delimiter, or use mrfs run --record-start")},
	{"mapdebug", "CMD", "", refuse("a failed task's stderr is shown instead")},
	{"reducedebug", "CMD", "", refuse("a failed task's stderr is shown instead")},
	{"background", "", "", refuse("use the shell's & or nohup")},
}

// Help lists Hadoop's flags.
func Help() string {
	var text strings.Builder
	for _, f := range flags {
		if f.help != "" {
			fmt.Fprintf(&text, "\n  %-22s%s", "-"+f.name+" "+f.arg, f.help)
		}
	}
	return text.String()
}

// Parse reads Hadoop's flags, in any order and with one dash or two. It asks
// other whether a flag that it does not know, given without its dashes, is the
// caller's and has a value.
func Parse(args []string, other func(name string) (known, hasValue bool)) (*Call, error) {
	c := &Call{fromConf: properties{}, defined: properties{}, fromFlags: properties{}}
	for len(args) > 0 {
		word := args[0]
		args = args[1:]
		if !strings.HasPrefix(word, "-") {
			return nil, fmt.Errorf("%q belongs to no flag; put a command and its arguments in one pair of quotes", word)
		}
		name, value, attached := cutFlag(word)
		i := slices.IndexFunc(flags, func(f flag) bool { return f.name == name })
		if i < 0 {
			known, hasValue := other(name)
			if !known {
				return nil, fmt.Errorf("unknown flag %s; see mrfs streaming --help", word)
			}
			if len(name) > 1 && !strings.HasPrefix(word, "--") {
				word = "-" + word
			}
			if c.Rest = append(c.Rest, word); hasValue && !attached && len(args) > 0 {
				c.Rest, args = append(c.Rest, args[0]), args[1:]
			}
			continue
		}
		values, rest, err := flags[i].take(value, attached, args)
		for _, value := range values {
			err = cmp.Or(err, flags[i].set(c, value))
		}
		if err != nil {
			return nil, fmt.Errorf("-%s: %w", name, err)
		}
		args = rest
	}
	return c, nil
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// cutFlag separates -name=value, and -Dname=value or -j4 after their letter.
func cutFlag(word string) (name, value string, attached bool) {
	word = strings.TrimPrefix(word[1:], "-")
	if len(word) > 1 && (word[0] == 'D' || isDigit(word[1])) {
		return word[:1], strings.TrimPrefix(word[1:], "="), true
	}
	return strings.Cut(word, "=")
}

// take returns the values that the flag is set with, and the words after them.
func (f flag) take(value string, attached bool, args []string) (values, rest []string, err error) {
	switch {
	case f.arg == "" && attached:
		return nil, nil, errors.New("it takes no value")
	case f.arg == "" || value != "":
		return []string{value}, args, nil
	}
	n := slices.IndexFunc(args, func(word string) bool { return strings.HasPrefix(word, "-") })
	if n < 0 {
		n = len(args)
	}
	if attached || n == 0 || slices.Contains(args[:n], "") {
		return nil, nil, fmt.Errorf("it needs a value: %s", f.arg)
	}
	if !strings.HasSuffix(f.arg, "...") {
		n = 1
	}
	return args[:n], args[n:], nil
}

func once(field func(*Call) *string) func(*Call, string) error {
	return func(c *Call, value string) error {
		if *field(c) != "" {
			return errors.New("it is given twice")
		}
		*field(c) = value
		return nil
	}
}

func property(name string) func(*Call, string) error {
	return func(c *Call, value string) error {
		c.fromFlags.set(name, value)
		return nil
	}
}

func passOver(warning string) func(*Call, string) error {
	return func(c *Call, _ string) error {
		c.Warnings = append(c.Warnings, warning)
		return nil
	}
}

func refuse(instead string) func(*Call, string) error {
	return func(*Call, string) error { return errors.New("it is not supported; " + instead) }
}

func onlyText(id string) error {
	if !strings.EqualFold(id, "text") {
		return fmt.Errorf("%s is not supported; commands read and write only text", id)
	}
	return nil
}

func (c *Call) askForHelp(string) error {
	c.Rest = append(c.Rest, "--help")
	return nil
}

func cutAssignment(text string) (name, value string, err error) {
	name, value, found := strings.Cut(text, "=")
	if name = strings.TrimSpace(name); !found || name == "" {
		err = fmt.Errorf("%q is not NAME=VALUE", text)
	}
	return name, value, err
}

func (c *Call) define(text string) error {
	name, value, err := cutAssignment(text)
	c.defined.set(name, value)
	return err
}

func (c *Call) addVariable(text string) error {
	name, value, err := cutAssignment(text)
	c.env = append(c.env, name+"="+value)
	return err
}
