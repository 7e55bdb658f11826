package sim

import (
	"testing"
	"time"

	"roost/app/api"
)

func TestALetterIsFinalOnceNoReceiptIsAwaited(t *testing.T) {
	t.Run("spore", func(t *testing.T) {
		skipIfShort(t)
		w, ada, bo, _ := sporeTrio(t, nil)
		bo.cutPower()
		letter := call(w, ada, api.Send, api.Outgoing{Target: "@bo", Text: "are you there?"})
		for _, want := range []bool{false, true} {
			w.run(18 * 24 * time.Hour)
			w.restart(ada)
			if m := w.current(ada, letter); m.Final != want {
				t.Errorf("at %v it is %+v", w.now.Sub(firstDay), m)
			}
		}
	})
	t.Run("lxmf", func(t *testing.T) {
		w, ada, bo := mailPair(t, toMailHub, 0)
		w.becomes(time.Minute, ada, w.mail(ada, bo, "hello"), api.Read)
		bo.cutPower()
		letter := call(w, ada, api.Send, api.Outgoing{Target: "@bo", Text: "are you there?"})
		w.becomes(time.Minute, ada, letter, api.Sent)
		before := w.current(ada, letter)
		call(w, ada, api.Cancel, api.MessageID{ID: letter.ID})
		if after := w.current(ada, letter); before.Final || !after.Final {
			t.Errorf("it went from %+v to %+v", before, after)
		}
	})
}
