package engine

import (
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"roost/app/api"
)

const maxName = 40

// checkName tidies a name that the user gives to something here.
func checkName(what, name string) (string, error) {
	name = api.CleanLine(strings.TrimPrefix(name, "\ufeff"))
	switch {
	case name == "" || utf8.RuneCountInString(name) > maxName || strings.ContainsRune(name, utf8.RuneError):
		return "", misuse("a %s has 1 to %d printable characters", what, maxName)
	case strings.ContainsAny(name[:1], "#@"):
		return "", misuse("a %s cannot start with %s, which marks a topic or a peer", what, name[:1])
	}
	return name, nil
}

// sameName reports whether the user means an existing name.
func sameName(existing, typed string) bool {
	return strings.EqualFold(norm.NFC.String(existing), norm.NFC.String(api.CleanLine(typed)))
}

// lookAlikes folds the letters and digits most often mistaken for Latin ones.
var lookAlikes = strings.NewReplacer(
	"а", "a", "в", "b", "с", "c", "ԁ", "d", "е", "e", "н", "h", "һ", "h", "і", "l", "ј", "j", "к", "k", "м", "m", "о", "o",
	"р", "p", "ѕ", "s", "т", "t", "у", "y", "х", "x", "ӏ", "l", "ԛ", "q", "ԝ", "w",
	"α", "a", "β", "b", "ε", "e", "η", "h", "ι", "l", "κ", "k", "μ", "m", "ν", "v", "ο", "o", "ρ", "p", "τ", "t", "υ", "y", "χ", "x", "ζ", "z",
	"ɑ", "a", "ɡ", "g", "ı", "l", "0", "o", "1", "l", "i", "l", "|", "l", "5", "s", "rn", "m", "vv", "w",
)

// skeleton is what a name looks like: names with one skeleton can be mistaken for each other.
func skeleton(name string) string {
	name, _, _ = strings.Cut(norm.NFKD.String(name), "~")
	return lookAlikes.Replace(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) && !unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r) || unicode.IsDigit(r) || r == '|' {
			return unicode.ToLower(r)
		}
		return -1
	}, name))
}

// person is someone to be named among others.
type person struct {
	key     string // in hex
	name    string // their own choice
	petname string // ours, or our own name for ourselves
}

// distinctNames names people so that nobody can pass for another. A petname
// stands as it is; a name that looks like any other gets part of its key.
func distinctNames(people []person) []string {
	looks := map[string]int{}
	for _, p := range people {
		if looks[skeleton(p.name)]++; p.petname != "" && skeleton(p.petname) != skeleton(p.name) {
			looks[skeleton(p.petname)]++
		}
	}
	names := make([]string, len(people))
	for i, p := range people {
		switch name, look := api.CleanLine(p.name), skeleton(p.name); {
		case p.petname != "":
			names[i] = p.petname
		case name == "" || looks[look] > 1 || strings.Contains(name, "~"):
			names[i] = strings.ReplaceAll(name, "~", "-") + "~" + p.key[:6]
		default:
			names[i] = name
		}
	}
	return names
}

// mentions reports whether a text holds a name as a word.
func mentions(text, name string) bool {
	words := func(s string) string {
		return " " + strings.Join(strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), " ") + " "
	}
	return words(name) != "  " && strings.Contains(words(text), words(name))
}

// safeFileName makes someone else's name for a file safe to create in a folder.
func safeFileName(name string) string {
	name = path.Base(strings.ReplaceAll(api.CleanLine(name), `\`, "/"))
	name = strings.TrimLeft(name, "./-~ ")
	if name = strings.ToValidUTF8(name[:min(len(name), 200)], ""); name == "" {
		return "file"
	}
	return name
}
