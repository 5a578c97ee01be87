package streaming

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"mrfs/internal/mapreduce/runner"
)

// splitCommand cuts a command as Hadoop does: at spaces, and at each quote that
// opens or closes. Nothing is escaped or expanded, and no word is empty.
func splitCommand(command string) (words []string, unquoted []bool) {
	for command != "" {
		var word string
		quoted := command[0] == '\'' || command[0] == '"'
		if quoted {
			word, command, _ = strings.Cut(command[1:], command[:1])
		} else if end := strings.IndexAny(command, ` '"`); end >= 0 {
			word, command = command[:end], strings.TrimLeft(command[end:], " ")
		} else {
			word, command = command, ""
		}
		if word != "" {
			words, unquoted = append(words, word), append(unquoted, !quoted)
		}
	}
	return words, unquoted
}

var (
	javaClass      = regexp.MustCompile(`^([a-z_]\w*\.)+[A-Z][\w$]+$`)
	shellOperators = []string{"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1"}
)

// script returns the shell's text for the command of a flag, or nothing if the
// command is absent or names one of the classes that do nothing.
func (b *builder) script(flag, command string, identities ...string) string {
	if command == "" || slices.Contains(identities, hadoopClass(command)) {
		return ""
	}
	words, unquoted := splitCommand(command)
	if len(words) == 0 {
		b.fail("-%s: %q names no program", flag, command)
		return ""
	}
	for i, word := range words {
		if unquoted[i] && slices.Contains(shellOperators, word) {
			b.warn(fmt.Sprintf(`-%s: as in Hadoop, no shell runs the command, so %s is an argument of %s; for a shell, write sh -c "..."`, flag, word, words[0]))
			break
		}
	}
	program := words[0]
	if b.inTaskDir(program) {
		words[0] = "./" + program
	} else if _, err := exec.LookPath(program); err != nil && javaClass.MatchString(command) {
		b.fail("-%s: mrfs does not know the Java class %s; give a command, or %s", flag, command, identities[0])
	}
	for i, word := range words {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	script := strings.Join(words, " ")
	if !b.flag("stream.non.zero.exit.is.failure", true) {
		// A program that cannot be started fails all the same.
		script += ` || case $? in 126) exit 126;; 127) exit 127;; esac`
	}
	return script
}

// inTaskDir reports whether a bare name is a program in the task's directory,
// where Hadoop looks before it looks along PATH.
func (b *builder) inTaskDir(program string) bool {
	if strings.Contains(program, "/") {
		return false
	}
	if slices.ContainsFunc(b.shipped, func(f runner.File) bool { return f.Name == program }) {
		return true
	}
	info, err := os.Stat(program)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	_, notOnPath := exec.LookPath(program)
	return info.Mode()&0o111 != 0 || notOnPath != nil
}
