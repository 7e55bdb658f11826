package spore

import (
	"fmt"
	"testing"
	"time"
)

func TestAFullOutboxForgetsPostsBeforeLetters(t *testing.T) {
	slow(t)
	w, a, b := pair(t)
	w.disconnect(a, b)
	a.up(Interface{Name: "stick", Medium: Folder})
	letter := a.write(b, "while you were away")
	for i := range maxOutbox {
		a.post(Draft{Topic: "weather", Text: fmt.Sprint(i)})
		w.run(time.Second)
	}
	w.connect(a, b)
	w.run(time.Hour)
	a.expectState(letter, Acknowledged)
}
