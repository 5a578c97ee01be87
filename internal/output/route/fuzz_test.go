package route

import (
	"encoding/binary"
	"strings"
	"testing"
)

func FuzzTemplate(f *testing.F) {
	f.Add("dt={key}/{key}.{file}", "../_a//.")
	f.Add("{col:a/b}/{col:2}.csv", "_/")
	f.Add("\xe4{key}", "."+strings.Repeat("x", maxName))
	f.Fuzz(func(t *testing.T, text, key string) {
		template, err := ParseTemplate(text)
		if err != nil {
			return
		}
		packed := strings.Repeat(string(binary.LittleEndian.AppendUint32(nil, uint32(len(key))))+key, len(template.Columns))
		path := template.Path(packed+key, "file", "task", "")
		for name := range strings.SplitSeq(path, "/") {
			if name == "" || name[0] == '.' || name[0] == '_' || len(name) > maxName || strings.Contains(name, "\x00") {
				t.Errorf("%q with the key %q gives %q", text, key, path)
			}
		}
	})
}
