package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file is a shortcut for commands such as `wc -l` and `awk '{ print $2 }'`, which
// are one program and its arguments. To start bash for one takes longer than to run it.

// builtins are the names that bash keeps for itself, and that some systems have programs for.
var builtins = strings.Fields(`[ alias bg cd command echo enable false fc fg getopts hash help jobs kill printf pwd read
	test time true type ulimit umask unalias wait`)

// plainCommand returns what bash would run, or nil if bash may have anything more to do.
func (c Command) plainCommand() *exec.Cmd {
	words := plainWords(c.Script)
	if len(words) == 0 || slices.Contains(builtins, words[0]) || !looksUpAsWeDo(c.Env) {
		return nil
	}
	program := words[0]
	if !strings.Contains(program, "/") {
		var err error
		if program, err = exec.LookPath(program); err != nil {
			return nil
		}
	}
	return &exec.Cmd{Path: program, Args: words}
}

// looksUpAsWeDo is false if bash, in this environment, might find another program
// than this process does, or would run something first.
func looksUpAsWeDo(env []string) bool {
	var path string
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if name == "PATH" {
			path = value
		}
		if strings.HasPrefix(name, "BASH") || name == "SHELLOPTS" {
			return false
		}
	}
	isRelative := func(dir string) bool { return !filepath.IsAbs(dir) }
	return path != "" && path == os.Getenv("PATH") && !slices.ContainsFunc(filepath.SplitList(path), isRelative)
}

// plainWords returns the words of a script that is one command in which nothing is expanded.
func plainWords(source string) (words []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil
	}
	stmt := file.Stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns)+len(stmt.Redirs) > 0 || stmt.Negated || stmt.Background || stmt.Coprocess {
		return nil
	}
	// The parser drops some characters that bash keeps.
	if strings.ContainsAny(source, "\r\x00") || strings.Contains(source, "\\\n") {
		return nil
	}
	for _, arg := range call.Args {
		word, ok := plainText(arg.Parts, `\*?[]{}~$`)
		if !ok {
			return nil
		}
		words = append(words, word)
	}
	return words
}

func plainText(parts []syntax.WordPart, special string) (text string, ok bool) {
	for _, part := range parts {
		var value string
		switch part := part.(type) {
		case *syntax.Lit:
			value, ok = part.Value, !strings.ContainsAny(part.Value, special)
		case *syntax.SglQuoted:
			value, ok = part.Value, !part.Dollar
		case *syntax.DblQuoted:
			value, ok = plainText(part.Parts, `\$`)
			ok = ok && !part.Dollar
		default:
			ok = false
		}
		if !ok {
			return "", false
		}
		text += value
	}
	return text, true
}
