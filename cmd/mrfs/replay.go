package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"mrfs/internal/base/identity"
	"mrfs/internal/cli/job"
	"mrfs/internal/mapreduce/runner"
	"mrfs/split"
)

// withReplay ends the error of a failed command with a command line that prints its input.
func withReplay(err error, whole runner.MapReduce, j *job.Job) error {
	failed, ok := errors.AsType[*runner.FailedCommand](err)
	if !ok || j.Run.Replay != "" {
		return err
	}
	var words []string
	switch {
	case failed.Saved != "":
		words = []string{"cat", failed.Saved}
	case failed.Split != nil && whole.Plan.Ledger == nil: // cat knows nothing of what is new.
		words = catCommandFor(*failed.Split, whole.Plan, j)
	}
	if words == nil && whole.Pipes == nil {
		at := 2 // after the command's name, but not between a flag and its value
		if strings.HasPrefix(os.Args[1], "-") {
			at = 1
		}
		words = slices.Insert(slices.Clone(os.Args), at, "--replay", failed.Task)
	}
	if words == nil {
		return err
	}
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return fmt.Errorf("%w; replay its input with: %s", err, strings.Join(words, " "))
}

// catCommandFor returns a call of mrfs cat that prints just this split, or nil.
// It names only the split's own files, so later files cannot shift it. The call
// is planned here, since not every split can be had so: a file may have grown.
func catCommandFor(s split.Split, plan *split.Plan, j *job.Job) []string {
	const mostFiles = 8
	var files []string
	for _, part := range s.Parts {
		files = append(files, part.File.Path)
	}
	if files = slices.Compact(files); len(files) > mostFiles {
		return nil
	}
	in := plan.Inputs[slices.IndexFunc(plan.Inputs, func(in *split.InputPlan) bool { return in.Name == s.Input })]
	args := slices.Concat(files, j.ReadingFlags(s.Input))
	sized := append(slices.Clip(args), "--split-size", strconv.FormatInt(in.Sizing(s.Parts[0].File).Size, 10))
	for _, args := range [][]string{args, sized} {
		splits := splitsOf(args)
		index := slices.IndexFunc(splits, func(other split.Split) bool { return sameRecords(s, other) })
		if index >= 0 && len(splits) > 1 {
			args = append(args, "--split", strconv.Itoa(index))
		}
		if index >= 0 {
			return append([]string{os.Args[0], "cat"}, args...)
		}
	}
	return nil
}

// splitsOf plans a JOB. It has no splits if that fails.
func splitsOf(args []string) []split.Split {
	set := pflag.NewFlagSet("cat", pflag.ContinueOnError)
	flags := job.Bind(set)
	if set.Parse(args) != nil {
		return nil
	}
	j, err := flags.Job(stores, 0, set.NArg())
	if err != nil {
		return nil
	}
	plan, err := j.Plan(stores)
	if err != nil {
		return nil
	}
	return plan.Splits()
}

func sameRecords(a, b split.Split) bool {
	samePart := func(p, q split.Part) bool {
		return p.File.Path == q.File.Path && p.Start == q.Start && p.End == q.End && p.Until == q.Until && p.Limit == q.Limit
	}
	return slices.EqualFunc(a.Parts, b.Parts, samePart) && identity.Of(a.Reader) == identity.Of(b.Reader)
}

var plainWord = regexp.MustCompile(`^[\w/@%+:,.-][\w/@%+:,.=-]*$`)

// shellWord quotes a word for a shell, in characters that a terminal only shows.
func shellWord(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case utf8.ValidString(word) && !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	quoted := []byte("$'")
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + "'"
}
