package text

import (
	"slices"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
)

func TestWrap(t *testing.T) {
	for _, c := range []struct {
		in    string
		width int
		want  []string
	}{
		{"one two three", 7, []string{"one two", "three"}},
		{"a abcdefgh", 4, []string{"a", "abcd", "efgh"}},
		{"山小屋", 5, []string{"山小", "屋"}},
		{"👩‍👩‍👧👩‍👩‍👧", 3, []string{"👩‍👩‍👧", "👩‍👩‍👧"}},
		{"a\r\n\r\nb", 9, []string{"a", "", "b"}},
		{"\x1b[2Jx", 9, []string{"\ufffd[2Jx"}},
		{"ab", -3, []string{"a", "b"}},
	} {
		if got := Wrap(c.in, c.width); !slices.Equal(got, c.want) {
			t.Errorf("Wrap(%q, %d) = %q, want %q", c.in, c.width, got, c.want)
		}
	}
}

func TestCutsFallBetweenClusters(t *testing.T) {
	for got, want := range map[string]string{
		Plain("a山小").Fit(3).String():             "a …",
		Plain("e\u0301e\u0301e").Cut(2).String(): "e\u0301…",
		Plain("山小屋").Slice(1, 5).String():        " 小 ",
		CutName("bartholomew~3f2a", 9):           "bar…~3f2a",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzRows(f *testing.F) {
	f.Add("one two  three\n\n山小屋 🇳🇴 e\u0301 ❤️ #️⃣ ─\u0301", uint8(4))
	f.Fuzz(func(t *testing.T, s string, w uint8) {
		s, width := Plain(s).String(), int(w)+4
		if got, want := Width(s), uniseg.StringWidth(s); got != want {
			t.Fatalf("width %d, but %d without the short cut", got, want)
		}
		var joined strings.Builder
		for _, r := range Rows(s, width) {
			row := s[r.Start:r.End]
			joined.WriteString(row)
			if Width(strings.TrimSuffix(row, " ")) > width && uniseg.GraphemeClusterCount(row) > 1 {
				t.Errorf("%q is over %d cells", row, width)
			}
		}
		if joined.String() != s {
			t.Errorf("the rows hold %q", joined.String())
		}
	})
}
