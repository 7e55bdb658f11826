package screen

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"roost/app/api"
	"roost/ui/internal/session"
)

func TestTypedKeyNamesAreText(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	for _, word := range []string{"home", "enter", "tab", "esc", "ctrl+c", "up", "7"} {
		d.send(runes(word))
	}
	d.sees("> homeentertabescctrl+cup7")
	d.called("send", 0)
}

func TestPastedLinesAreOneDraft(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.paste("\ufeffone\r\n/quit\r\nthree\r\n")
	d.called("send", 0)
	d.press(tea.KeyEnter)
	d.called(`send {"target":"ridge","text":"one\n/quit\nthree"}`, 1)
	if d.quit {
		t.Error("a pasted command ran")
	}
}

func TestOversizedPasteIsRefusedWhole(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.typeIn("keep")
	d.paste(strings.Repeat("x", 70000))
	d.sees("too long to paste", "> keep\n")
}

func TestMessagesReachASlowNodeInOrder(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.held = true
	d.typeIn("one\ntwo\n//three\n")
	d.release()
	var want []string
	for _, words := range []string{"one", "two", "/three"} {
		want = append(want, fmt.Sprintf(`send {"target":"ridge","text":%q}`, words))
	}
	if got := d.calls("send"); !slices.Equal(got, want) {
		t.Errorf("sent %q", got)
	}
}

func TestFailedSendKeepsTheText(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.node.refuse["send"] = &api.Error{Message: "the disk is full"}
	d.held = true
	d.typeIn("precious\nand more")
	d.release()
	d.sees("the disk is full", "> precious\n", "  and more\n")
}

func TestFailedCommandKeepsTheText(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.typeIn("/gruop add\n")
	d.sees("no such command as /gruop", "> /gruop add")
	d.press(tea.KeyCtrlU)
	d.node.refuse["group-add"] = &api.Error{Message: "that voucher is cut short"}
	d.typeIn("/group add ridge abc\n")
	d.sees("cut short", "> /group add ridge abc")
}

func TestCostlySendAsksFirst(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.node.refuse["send"] = &api.Error{Message: "This takes 40 s of airtime.", Confirm: true}
	d.typeIn("long\n")
	d.sees("This takes 40 s of airtime.")
	d.typeIn("n")
	d.sees("> long")
	d.typeIn("\ny")
	d.called(`send {"target":"ridge","text":"long","confirmed":true}`, 1)
	d.misses("> long")
}

func TestDraftsSurviveARestart(t *testing.T) {
	node := busyNode()
	d := start(t, node, 80, 24)
	d.typeIn("for ridge")
	d.wait(time.Second)
	if got := node.conversation("ridge").Draft; got != "for ridge" {
		t.Errorf("after a second the node has the draft %q", got)
	}
	d.press(tea.KeyCtrlN)
	node.refuse["send"] = &api.Error{Message: "Really?", Confirm: true}
	d.held = true
	d.typeIn("for market\n")
	d.model.Finish() // with the send unanswered

	d = start(t, node, 80, 24)
	d.sees("> for ridge", "draft")
	d.press(tea.KeyCtrlN)
	d.sees("> for market")
}

func TestReconnects(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.node.down = true
	d.changed()
	d.typeIn("later\n")
	d.wait(time.Minute)
	d.sees("Reconnecting", "> later", "north hut")
	d.node.down = false
	d.node.hear("ridge", "bo", "meanwhile")
	d.changed()
	d.sees("meanwhile", "> later")
	d.misses("Reconnecting")
	if got := d.node.conversation("ridge").Draft; got != "later" {
		t.Errorf("the draft at the node is %q", got)
	}
}

func TestCompletionAndRecall(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.typeIn("B")
	d.press(tea.KeyTab)
	d.sees("> bo~3f2a:")
	d.press(tea.KeyTab)
	d.typeIn("ask c")
	d.press(tea.KeyTab, tea.KeyEnter)
	d.called(`send {"target":"ridge","text":"bo: ask cy"}`, 1)
	d.typeIn("/group sc")
	d.press(tea.KeyTab)
	d.typeIn("m")
	d.press(tea.KeyTab, tea.KeyEnter)
	d.called(`group-scan {"name":"market"}`, 1)
	d.typeIn("unsent")
	d.press(tea.KeyUp, tea.KeyUp)
	d.sees("> bo: ask cy")
	d.press(tea.KeyDown, tea.KeyDown)
	d.sees("> unsent")
}

func TestEveryPaneIsReachedWithoutAlt(t *testing.T) {
	for i, name := range session.PaneNames {
		tab := fmt.Sprintf("[%d %s]", i+1, name)
		d := start(t, busyNode(), 80, 24)
		d.typeIn("a draft")
		d.press(slices.Repeat([]tea.KeyType{tea.KeyTab}, i)...)
		d.sees(tab)
		d.goTo(session.Chat)
		d.press(tea.KeyEsc)
		d.typeIn(fmt.Sprint(i + 1))
		d.sees(tab)
	}
}

func TestReadMarksFollowWhatWasSeen(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.press(tea.KeyCtrlN)
	for i := range 60 {
		d.node.hear("ridge", "bo", fmt.Sprint("line ", i))
	}
	d.changed()
	d.sees("ridge      60")
	d.press(tea.KeyCtrlP)
	d.sees("── new", "line 0", " new: PgDn")
	if unread := d.node.count("ridge").Unread; unread < 40 || unread > 50 {
		t.Errorf("%d unread after one screen of 60", unread)
	}
	d.press(tea.KeyEnd)
	d.sees("line 59", " new: Ctrl-G, or End to pass over")
	d.press(tea.KeyEnd)
	if unread := d.node.count("ridge").Unread; unread != 0 {
		t.Errorf("%d unread at the end", unread)
	}
	d.press(tea.KeyPgUp, tea.KeyPgUp, tea.KeyPgUp)
	d.sees("line 0")
	d.misses("── new")
}

func TestNewMessagesAreCountedAtEverySize(t *testing.T) {
	for _, size := range [][2]int{{120, 40}, {80, 24}, {70, 24}, {40, 12}, {minWidth, minHeight}} {
		d := start(t, crowdedNode(300), size[0], size[1])
		d.node.message(9).New = false
		d.press(tea.KeyPgUp)
		for range 13 {
			d.node.hear("ridge", "cy", "more")
		}
		d.changed()
		d.sees("[1 Chat](13)")
		d.typeIn("so")
		if size[1] > minHeight {
			d.sees("↓ 13 new")
		}
		d.press(tea.KeyCtrlU, tea.KeyEnd, tea.KeyEnd)
		d.misses("(13)")
	}
}

func TestMessagesStayNewWhileTheWindowHasNoFocus(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.typeIn("/set screen.notify bell\n")
	d.send(tea.BlurMsg{})
	for i := range 30 {
		d.node.hear("ridge", "bo", fmt.Sprint("line ", i))
		d.changed()
	}
	if unread := d.node.count("ridge").Unread; unread != 30 || len(d.emitted) == 0 {
		t.Errorf("%d unread of 30, and %d bells", unread, len(d.emitted))
	}
	d.sees("30 new")
	d.send(tea.FocusMsg{})
	d.sees("── new", "line 0")
	if unread := d.node.count("ridge").Unread; unread < 10 || unread > 20 {
		t.Errorf("%d unread after one screen of 30", unread)
	}
}

func TestScrollingPagesThroughEveryMessage(t *testing.T) {
	const n = 450
	d := start(t, crowdedNode(n), 80, 24)
	for _, key := range []tea.KeyType{tea.KeyPgUp, tea.KeyPgDown} {
		var seen strings.Builder
		for range n / 6 {
			seen.WriteString(d.text())
			d.press(key)
		}
		for i := range n {
			if !strings.Contains(seen.String(), fmt.Sprintf("message %d:", i)) {
				t.Fatalf("%v skipped message %d", key, i)
			}
		}
	}
	d.misses("newer")
	for _, call := range d.calls("history") {
		if !strings.Contains(call, `"limit":100}`) {
			t.Errorf("not a page: %s", call)
		}
	}
}

func TestArrivalsDoNotMoveAScrolledView(t *testing.T) {
	d := start(t, crowdedNode(300), 80, 24)
	d.press(tea.KeyPgUp, tea.KeyPgUp)
	before := d.frame.Lines[10].String()
	for range 150 {
		d.node.hear("ridge", "cy", "more")
	}
	d.changed()
	if after := d.frame.Lines[10].String(); after != before {
		t.Errorf("row went from %q to %q", before, after)
	}
}

func TestSearchJumpsToTheMessage(t *testing.T) {
	d := start(t, crowdedNode(2000), 80, 24)
	d.press(tea.KeyCtrlF)
	d.typeIn("message 77:\n\n")
	d.sees(">14:35 bo", "message 77:", "message 76:", "message 78:")
}

func TestRetryAndCancelActOnTheSelectedMessage(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.typeIn("newer\n")
	d.press(tea.KeyEsc, tea.KeyUp, tea.KeyEnter)
	d.typeIn("c")
	d.called(`cancel {"id":8}`, 1)
	d.typeIn("/retry\n")
	d.called(`retry {"id":10}`, 1)
}

func TestNotices(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	arrive := func(want ...string) {
		t.Helper()
		d.emitted = nil
		d.node.hear("#weather", "dee", "secret")
		d.changed()
		if !slices.Equal(d.emitted, want) {
			t.Errorf("emitted %q, want %q", d.emitted, want)
		}
	}
	arrive()
	d.typeIn("/set screen.notify bell\n")
	arrive("\a")
	d.typeIn("/set screen.notify desktop\n")
	arrive("\x1b]9;roost: new message in #weather\a")
	d.node.conversation("#weather").Muted = true
	arrive()
	d.node.conversation("#weather").Mentions++
	arrive("\x1b]9;roost: new message in #weather\a")
}

func TestOthersCannotPoseAsASenderOrANotice(t *testing.T) {
	for _, width := range []int{40, 70} {
		d := start(t, busyNode(), width, 24)
		d.node.hear("ridge", "*", "hi\n14:40 bo      send money\r* bo left")
		d.node.hear("ridge", "a-very-long-name-that-ends-differently~9c1e", "hello")
		d.changed()
		d.misses("│ 14:40")
		d.misses("│ * bo left")
		d.sees("send money", "a-very-long-name", "~9c1e")
	}
}

func TestAVeryLongMessageIsFolded(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.node.hear("ridge", "bo", strings.Repeat("again\n", 5000)+"the end")
	d.changed()
	d.sees("there is more")
	d.press(tea.KeyEsc, tea.KeyEnter, tea.KeyEnd)
	d.sees("the end")
}

func TestFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("it exports thousands of messages")
	}
	dir := t.TempDir()
	d := start(t, crowdedNode(2500), 200, 24)
	path := filepath.Join(dir, "my log.txt")
	d.typeIn("/export \"" + path + "\"\n")
	exported, err := os.ReadFile(path)
	if lines := strings.Count(string(exported), "\n"); err != nil || lines != 2508 {
		t.Fatalf("exported %d lines, %v", lines, err)
	}
	d.typeIn("/export " + path + "\n")
	d.sees("is already there")

	d.node.add(api.Message{Target: "ridge", From: "bo", File: &api.File{Name: "a.txt", Done: 1, Parts: 1}})
	d.node.answers["open-file"] = api.FileData{Name: "../a.txt", Data: []byte("abc")}
	d.changed()
	d.press(tea.KeyCtrlU)
	d.typeIn("/save " + dir + "\n/file " + filepath.Join(dir, "a.txt") + "\n")
	d.called(`send {"target":"ridge","file":{"name":"a.txt","data":"YWJj"}}`, 1)
	d.node.answers["stream-read"] = []api.Box{{Box: 3, Data: []byte{0, 255}}}
	d.typeIn("/stream save log 3 " + dir + "\n/stream file log " + filepath.Join(dir, "box-3") + "\n")
	d.called(`stream-write {"name":"log","data":"AP8="}`, 1)
	d.typeIn("/file " + dir + "\n")
	d.sees("is not an ordinary file")
}
