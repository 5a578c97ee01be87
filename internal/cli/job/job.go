// Package job turns flags, --set and a TOML file into a Job. All three, and the
// help, come from the one table in options.go.
package job

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"mrfs/internal/mapreduce/runner"
	"mrfs/internal/mapreduce/shuffle"
	"mrfs/internal/output/encode"
	"mrfs/outputs"
	"mrfs/split"
	"mrfs/store"
)

// Main is the name of an input or output that was given none.
const Main = "main"

// DefaultCacheSize bounds decoded splits, and spools, under Job.Tmp.
const DefaultCacheSize = 4 << 30

// A Job is all that a user asked for. It is fit for encoding/gob.
type Job struct {
	Inputs []split.Input
	// Mappers holds the command of each input that has one.
	Mappers map[string]string
	Outputs []outputs.Output
	Shuffle shuffle.Options
	Run     runner.Options

	Tmp       string
	CacheSize int64
	NUL       bool
	Anonymous bool
	Table     bool

	OnlyNew bool
	// Writes is set by a command that will commit to the outputs.
	Writes bool

	Atomic, AllowOther, ExactSizes bool

	// Settings are all that were given, in the order that they were applied.
	Settings []Setting
	// FormatKeys are checked once the plan has resolved each format.
	FormatKeys []Setting
	// Warnings are about the call itself.
	Warnings []string
}

// A Setting is one option's value, for the input or output Name or for all.
type Setting struct{ Name, Key, Value string }

// A UsageError is a wrong call.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }

func (e UsageError) Unwrap() error { return e.Err }

// Usagef makes a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// A spec is a job as one source states it: the file, or the command line.
type spec struct {
	inputs   []split.Input
	outputs  []outputs.Output
	settings []Setting
}

func (s *spec) addPaths(name string, paths ...split.Path) {
	i := slices.IndexFunc(s.inputs, inputNamed(name))
	if i < 0 {
		i, s.inputs = len(s.inputs), append(s.inputs, split.Input{Name: name})
	}
	s.inputs[i].Paths = append(s.inputs[i].Paths, paths...)
}

// warnings tells of a second --map, whose user will expect both to run.
func (s *spec) warnings() []string {
	mapped := map[string]bool{}
	for _, setting := range s.settings {
		if setting.Key != "map" {
			continue
		}
		if mapped[setting.Name] {
			return []string{"--map is given twice, and only the last runs; join them as --map 'A | B', or give each input its own with --set NAME.map=CMD"}
		}
		mapped[setting.Name] = true
	}
	return nil
}

func inputNamed(name string) func(split.Input) bool {
	return func(in split.Input) bool { return in.Name == name }
}

func outputNamed(name string) func(outputs.Output) bool {
	return func(out outputs.Output) bool { return out.Name == name }
}

// build lays the specs over each other; a later one wins.
func build(st store.Store, specs ...spec) (*Job, error) {
	j := &Job{Mappers: map[string]string{}, CacheSize: DefaultCacheSize, Run: runner.Options{Retries: -1}}
	var settings []Setting
	for _, s := range specs {
		for _, in := range s.inputs {
			j.Inputs = replaceOrAppend(j.Inputs, in, inputNamed(in.Name))
		}
		for _, out := range s.outputs {
			j.Outputs = replaceOrAppend(j.Outputs, out, outputNamed(out.Name))
		}
		settings = append(settings, generalFirst(s.settings)...)
		j.Warnings = append(j.Warnings, s.warnings()...)
	}
	for _, s := range settings {
		if err := j.apply(s); err != nil {
			return nil, err
		}
	}
	j.Settings = settings
	if err := j.fitOutputs(settings); err != nil {
		return nil, err
	}
	return j, j.finish(st)
}

func replaceOrAppend[T any](list []T, item T, same func(T) bool) []T {
	if i := slices.IndexFunc(list, same); i >= 0 {
		list[i] = item
		return list
	}
	return append(list, item)
}

// generalFirst orders settings so that the more particular wins: one for a name
// over one for all, and min-split over split-size.
func generalFirst(settings []Setting) []Setting {
	return slices.SortedStableFunc(slices.Values(settings), func(a, b Setting) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(optionIndex(a.Key), optionIndex(b.Key)))
	})
}

func (j *Job) apply(s Setting) error {
	i := optionIndex(s.Key)
	if i < 0 {
		return fmt.Errorf("unknown key %q; see mrfs run --help", s.Key)
	}
	opt := options[i]
	targets, err := j.targets(opt, s.Name)
	if err != nil {
		return err
	}
	if len(targets) == 0 { // the value must still be a good one
		targets = []target{{job: &Job{Mappers: map[string]string{}}, in: &split.Input{}, out: &outputs.Output{}}}
	}
	for _, t := range targets {
		if err := opt.set(t, s.Value); err != nil {
			return fmt.Errorf("%s: %w", s.Key, err)
		}
	}
	if opt.fit() != nil {
		j.FormatKeys = append(j.FormatKeys, s)
	}
	return nil
}

func (j *Job) targets(opt option, name string) ([]target, error) {
	var targets []target
	kind := "input"
	switch opt.group {
	case Inputs:
		for i := range j.Inputs {
			if name == "" || name == j.Inputs[i].Name {
				targets = append(targets, target{job: j, in: &j.Inputs[i]})
			}
		}
	case Outputs:
		kind = "output"
		for i := range j.Outputs {
			if name == "" || name == j.Outputs[i].Name {
				targets = append(targets, target{job: j, out: &j.Outputs[i]})
			}
		}
	default:
		if name != "" {
			return nil, fmt.Errorf("%s is for the whole job, not for %s alone", opt.key, name)
		}
		return []target{{job: j}}, nil
	}
	if len(targets) == 0 && name != "" {
		return nil, fmt.Errorf("%s.%s: there is no %s named %s", name, opt.key, kind, name)
	}
	return targets, nil
}

// fitOutputs keeps a general out-types or out-schema to the outputs whose format takes it.
func (j *Job) fitOutputs(settings []Setting) error {
	for _, s := range settings {
		if len(j.Outputs) == 0 && options[optionIndex(s.Key)].group == Outputs {
			return fmt.Errorf("%s is for outputs, and there is none; add -o DIR", s.Key)
		}
	}
	j.keepToTakers(settings, "out-types", func(out *outputs.Output) { out.Types = "" })
	j.keepToTakers(settings, "out-schema", func(out *outputs.Output) { out.Schema = "" })
	return nil
}

func (j *Job) keepToTakers(settings []Setting, key string, unset func(*outputs.Output)) {
	takes := func(out outputs.Output) bool { return encode.Takes(out.Format, key) }
	if !slices.ContainsFunc(j.Outputs, takes) {
		return
	}
	for i, out := range j.Outputs {
		own := func(s Setting) bool { return s.Name == out.Name && s.Key == key }
		if !takes(out) && !slices.ContainsFunc(settings, own) {
			unset(&j.Outputs[i])
		}
	}
}

func (j *Job) finish(st store.Store) (err error) {
	for i := range j.Inputs {
		in := &j.Inputs[i]
		if j.NUL {
			in.Reader.Terminator = "\x00"
		}
		in.Reader.Table = j.Table
		if err := in.Validate(); err != nil {
			return fmt.Errorf("input %s: %w", in.Name, err)
		}
	}
	for i := range j.Outputs {
		out := &j.Outputs[i]
		if out.Dir == "" {
			return fmt.Errorf("output %s has no directory", out.Name)
		}
		if out.Dir, err = st.Resolve(out.Dir); err != nil {
			return err
		}
		if err := out.Validate(); err != nil {
			return err
		}
	}
	if j.Tmp, err = filepath.Abs(cmp.Or(j.Tmp, os.TempDir())); err != nil {
		return err
	}
	j.Shuffle.NUL, j.Shuffle.Table = j.NUL, j.Table
	return cmp.Or(j.Shuffle.Validate(), j.fitOnlyNew())
}

// Plan makes the plan, and refuses a format's own key that fits no input.
func (j *Job) Plan(st store.Store) (*split.Plan, error) {
	for i := range j.Inputs {
		j.Inputs[i].Outputs = j.outputDirs()
	}
	plan, err := j.planInputs(st)
	if err != nil {
		return nil, err
	}
	for _, s := range j.FormatKeys {
		fit := options[optionIndex(s.Key)].fit()
		fits := func(in *split.InputPlan) bool {
			unknowable := in.Reader.Guessed && in.StoredSize() == 0
			return (s.Name == "" || s.Name == in.Name) && (unknowable || fit.test(in.Reader) || j.picksColumnsBy(s.Key, in))
		}
		if !slices.ContainsFunc(plan.Inputs, fits) {
			return nil, Usagef("%s fits no input: it is for %s; check --format", s.Key, fit.formats)
		}
	}
	j.Shuffle.Rows = plan.Dialect()
	return plan, nil
}

func (j *Job) outputDirs() (dirs []string) {
	for _, o := range j.Outputs {
		dirs = append(dirs, o.Dir)
	}
	return dirs
}

// picksColumnsBy reports whether a key of csv says how the job finds the columns of lines of text.
func (j *Job) picksColumnsBy(key string, in *split.InputPlan) bool {
	routesByColumn := func(o outputs.Output) bool { return len(encode.Options(o).Columns()) > 0 }
	return slices.Contains([]string{"separator", "quote", "escape"}, key) && in.Reader.IsText() &&
		(j.Shuffle.ByColumns() || slices.ContainsFunc(j.Outputs, routesByColumn))
}
