package sqlguard

import "regexp"

// maxTokens bounds the memory of DuckDB's parser, which takes up to 8 KiB for each and is outside its limit.
const maxTokens = 20_000

// token also counts inside strings and comments, so that it need not agree with DuckDB on where they end.
var token = regexp.MustCompile(`[\pL\pN_]+|\S`)

// CheckSize comes before SQL is parsed.
func CheckSize(sql string) error {
	if len(sql) > maxTokens && len(token.FindAllStringIndex(sql, maxTokens+1)) > maxTokens {
		return refuse("the SQL has more than %d words and signs; shorten it, or ask for a long list in parts", maxTokens)
	}
	return nil
}
