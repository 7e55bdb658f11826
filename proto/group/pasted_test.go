package group

import (
	"strings"
	"testing"
)

const pastedVoucher = "8so/D+D9qkFMnlXrzZVJXeAXJx8cBqVsihu/hWyubW8="

func TestVouchersAsPasted(t *testing.T) {
	v := pastedVoucher
	for _, pasted := range []string{
		v,
		"\ufeff" + v + "\r\n",
		"8so/D+D9 qkFMnlXr zZVJXeAX Jx8cBqVs ihu/hWyu bW8=",
		"> " + v[:20] + "\n> " + v[20:],
		"│ " + v + " │",
		"`" + v + "`", "“" + v + "”.", "(" + v + ")", "**" + v + "**", "<" + v + ">",
		v[:10] + "\u200b\u00ad\u00a0" + v[10:],
		v[:43], "voucher:" + v + ".", "my voucher is " + v[:30] + "\r\n> " + v[30:] + " thanks!", v + "\n" + v,
		"8so_D-D9qkFMnlXrzZVJXeAXJx8cBqVsihu_hWyubW8",
	} {
		if got, err := ParseVoucher(pasted); err != nil || got.String() != v {
			t.Errorf("%q is read as %v, %v", pasted, got, err)
		}
	}
}

func TestVouchersAsMistyped(t *testing.T) {
	v := pastedVoucher
	for typed, cause := range map[string]string{
		"":                         "it is empty",
		v[1:]:                      "it has 43 characters",
		v[:5] + v[4:]:              "it has 45 characters",
		v[:22]:                     "it has 22 characters",
		v + " or A" + v[1:]:        "it holds more than one",
		"voucher: " + v[1:]:        `it holds ':'`,
		v[:7] + "О" + v[8:]:        `it holds 'О'`, // Cyrillic
		"\x1b[2J" + v:              `it holds '\x1b'`,
		v[:42] + "9=":              "its last character is wrong",
		strings.Repeat("AAAA", 46): "it has 184 characters",
	} {
		_, err := ParseVoucher(typed)
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.HasSuffix(err.Error(), "copy it again") || strings.ContainsAny(err.Error(), "\n\x1b") {
			t.Errorf("%q: got %v, want %q", typed, err, cause)
		}
	}
}

func FuzzVoucherText(f *testing.F) {
	f.Add(pastedVoucher)
	f.Add("“8so_D-D9 qkFMnlXr\n")
	f.Fuzz(func(t *testing.T, typed string) {
		v, err := ParseVoucher(typed)
		if err != nil && strings.ContainsAny(err.Error(), "\r\n\x1b") {
			t.Fatalf("the refusal is %q", err)
		}
		if again, err := ParseVoucher(v.String()); err != nil || again != v {
			t.Fatalf("%v does not survive being passed on: %v", v, err)
		}
	})
}
