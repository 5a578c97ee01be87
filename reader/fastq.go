package reader

import (
	"bytes"
	"errors"
)

var errNotFourLines = errors.New("these four lines are not one FASTQ read (@name, bases, +, as many qualities); " +
	"if the reads are wrapped, unwrap them first, as with --decode 'seqtk seq'")

// checkFASTQ keeps wrapped or damaged reads from being torn. A quality line may
// start with @ or +, so no other way of framing them is sure.
func checkFASTQ(record []byte, ends lineEnds) error {
	blank := len(bytes.TrimLeft(record, blanks)) == 0
	var lines [4][]byte
	for i := range lines {
		line := ends.frame(record, true)
		lines[i], record = bytes.TrimSuffix(record[:line.value], []byte{'\r'}), record[line.length:]
	}
	if blank || bytes.HasPrefix(lines[0], []byte{'@'}) && bytes.HasPrefix(lines[2], []byte{'+'}) && len(lines[1]) == len(lines[3]) {
		return nil
	}
	return errNotFourLines
}
