package reader

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// encodingAliases are the names that Python, iconv and Windows have and that neither
// WHATWG nor IANA lists, in lower case and without punctuation.
var encodingAliases = map[string]string{
	"utf8sig": "utf-8", "utf8bom": "utf-8", "utf8nobom": "utf-8", "u8": "utf-8", "utf": "utf-8", "utf8mb4": "utf-8",
	"utf16": "utf-16", "u16": "utf-16", "utf16le": "utf-16le", "utf16be": "utf-16be",
	"ucs2": "utf-16le", "ucs2le": "utf-16le", "ucs2be": "utf-16be",
	"unicodelittle": "utf-16le", "unicodebig": "utf-16be", "bigendianunicode": "utf-16be",
	"latin": "latin1", "latin7": "iso-8859-13", "latin8": "iso-8859-14", "latin9": "iso-8859-15", "latin10": "iso-8859-16",
	"usascii": "ascii", "koi8r": "koi8-r", "koi8u": "koi8-u", "tis620": "tis-620",
	"macroman": "macintosh", "maccyrillic": "x-mac-cyrillic",
	"shiftjis": "shift_jis", "eucjp": "euc-jp", "ujis": "euc-jp", "iso2022jp": "iso-2022-jp",
	"euckr": "euc-kr", "uhc": "euc-kr", "ksc5601": "euc-kr", "ksx1001": "euc-kr",
	"euccn": "gbk", "big5hkscs": "big5", "big5tw": "big5",
}

// codePages are the numbers of Windows that no name of the form windows-N or ibmN has.
var codePages = map[string]string{
	"65001": "utf-8", "1200": "utf-16le", "1201": "utf-16be", "12000": "utf-32le", "12001": "utf-32be", "20127": "ascii",
	"932": "shift_jis", "936": "gbk", "949": "euc-kr", "950": "big5", "54936": "gb18030",
	"20932": "euc-jp", "51932": "euc-jp", "50220": "iso-2022-jp", "51949": "euc-kr",
	"20866": "koi8-r", "21866": "koi8-u", "10000": "macintosh", "10007": "x-mac-cyrillic",
	"28591": "iso-8859-1", "28592": "iso-8859-2", "28593": "iso-8859-3", "28594": "iso-8859-4", "28595": "iso-8859-5",
	"28596": "iso-8859-6", "28597": "iso-8859-7", "28598": "iso-8859-8", "28599": "iso-8859-9",
	"28603": "iso-8859-13", "28605": "iso-8859-15",
}

// wideText is UTF-32, whose BOM begins as that of UTF-16 does.
type wideText struct{ encoding.Encoding }

var (
	wideLittle = wideText{utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)}
	wideBig    = wideText{utf32.UTF32(utf32.BigEndian, utf32.UseBOM)}
	wideNames  = map[string]wideText{
		"utf32": wideLittle, "utf32le": wideLittle, "ucs4le": wideLittle,
		"utf32be": wideBig, "ucs4": wideBig, "ucs4be": wideBig, "bigendianutf32": wideBig,
	}
)

var (
	withoutPunctuation = strings.NewReplacer("-", "", "_", "", " ", "")
	numberedEncoding   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(?:iso)?8859(\d+)|(?:cp|windows|win|ms|ibm)?0*(\d+))$`)
	})
)

// spellings lists the standard names that a user's name may stand for, best first.
func spellings(name string) []string {
	bare := withoutPunctuation.Replace(strings.ToLower(name))
	names := []string{name, encodingAliases[bare], bare}
	if match := numberedEncoding().FindStringSubmatch(bare); match != nil {
		part, page := match[1], match[2]
		names = append(names, "iso-8859-"+part, codePages[page], "windows-"+page, fmt.Sprintf("ibm%03s", page), fmt.Sprintf("ibm%05s", page))
	}
	return names
}

// lookupEncoding gives nil for UTF-8, which is passed on unchecked.
func lookupEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	for _, spelling := range spellings(name) {
		if wide, ok := wideNames[withoutPunctuation.Replace(spelling)]; ok {
			return wide, nil
		}
		enc, err := htmlindex.Get(spelling)
		// WHATWG gives ISO-2022-KR and its kin a decoder that turns a whole file into one U+FFFD.
		if err != nil || enc == encoding.Replacement {
			enc, _ = ianaindex.IANA.Encoding(spelling) // nil if it is unknown, or has no decoder
		}
		if enc == unicode.UTF8 {
			return nil, nil
		}
		if enc != nil {
			return enc, nil
		}
	}
	return nil, fmt.Errorf("unknown encoding %q; use a name such as gbk, cp1252, shift_jis or utf-16le, or --decode 'iconv -f NAME -t utf-8'", name)
}
