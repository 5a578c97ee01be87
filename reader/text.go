package reader

import "regexp"

// lineKeys are the options that say how lines make up a record.
var lineKeys = []string{"delimiter", "record-start", "record-lines"}

var textFormat = format{name: "text", keys: lineKeys, scan: scanFrames, text: true, verbatim: true}

var nlineFormat = format{name: "nline", keys: lineKeys, scan: scanFrames, text: true, verbatim: true, counted: true}

// lineFraming makes a record of each line, or of what one of the lineKeys asks for.
func lineFraming(o Options, ends lineEnds) framing {
	lines := framing{frame: ends.frame, seek: ends.seek, anchorBack: 1, ends: ends}
	switch {
	case o.Delimiter != "":
		d := delimiter(o.Delimiter)
		return framing{frame: d.frame, seek: d.seek, anchorBack: int64(len(d))}
	case o.RecordStart != "":
		s := startLines{ends, regexp.MustCompile(o.RecordStart)}
		lines.frame, lines.seek, lines.joinsLines, lines.openEnded = s.frame, s.seek, true, true
	case o.RecordLines > 1:
		lines.frame, lines.seek, lines.joinsLines = countedLines{ends, o.RecordLines}.frame, nil, true
	default:
		lines.whole = wholeLines
	}
	return lines
}

// groupsLines reports whether record-start or record-lines is set.
func (o Options) groupsLines() bool { return o.RecordStart != "" || o.RecordLines > 0 }
