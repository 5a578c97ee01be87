package identity

// version1 holds how version 1 of the resume state, the manifest and the map file
// spelled each struct: its name, and all its fields in order, set or not. Keeping
// that spelling gives those jobs the keys that they stored.
//
// Never change a row's values. If a type moves or is renamed, change its key.
var version1 = map[string]struct{ name, fields string }{
	"reader.Options": {"reader.Options", `Format Guessed Codec Encoding Newline Delimiter RecordStart RecordLines Header Separator
		Lines RecordSize MaxRecord Filter Binary Generic Key Terminator Raw HexBytes KeyEnd NoKey`},
	"split.Input": {"split.Input", "Name Paths Recursive Include Exclude BlockSize MinSplit MaxSplit Maps Combine Workers Suffix Reader"},
	"split.Path":  {"split.Path", "Glob MayBeLiteral"},

	"runner.Program":  {"runner.Program", "Mappers Shuffle Env"}, // its Conventions spell the rest
	"protocol.Rules":  {"protocol.Rules", "Output CombinerSeparator ResultSeparator Lazy Discard"},
	"protocol.Lines":  {"protocol.Lines", "Separator KeyFields Join"},
	"shuffle.Options": {"shuffle.Options", "Reducers KeyFields Sort Memory NUL Combiner Reduce Streaming"},
	"shuffle.Streaming": {"shuffle.Streaming", `MapSeparator ReduceSeparator CombinerSeparator CombinerKeyFields KeySeparator
		KeyPartitioner PartitionOptions CompareOptions IntegerKeys`},

	"outputs.Output": {"outputs.Output", "Name Dir Format Types KeyEnd Compress Route RouteBy Header IfExists"},
	"encode.Layout":  {"outputs.layout", "NUL Header HeaderRepeats Separator"},
}
