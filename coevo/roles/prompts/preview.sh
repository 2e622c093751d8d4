cd '{{ folder }}' || exit
files=$(find . -xdev -maxdepth 4 -name '.?*' -prune -o -type f -print 2>/dev/null | LC_ALL=C sort)
[ -n "$files" ] || exit 0
count=$(wc -l <<< "$files")
# A small file is shown whole, or each role would spend a reply on its last lines.
small=$((count < 4 ? 8000 / count : 2400))
shown=0
head -n 40 <<< "$files" | while IFS= read -r file; do
    size=$(wc -c < "$file")
    # A compressed stream, as in a PDF, need not have a NUL, but has other control bytes.
    if ! head -c 100000 "$file" | grep -qI . || head -c 100000 "$file" | LC_ALL=C grep -qa $'^%PDF-\|[\x01-\x06]'; then
        echo "--- ${file#./} ($size bytes, not text)"
        continue
    elif [ "$size" -gt 10000000 ]; then
        echo "--- ${file#./} ($size bytes)"
    else
        echo "--- ${file#./} ($size bytes, $(wc -l < "$file") lines)"
    fi
    if [ $((shown += 1)) -le 8 ]; then
        start() { [ "$size" -le "$small" ] && cat "$file" || head -c {{ lines * 100 }} "$file" | head -n {{ lines }}; }
        start
        [ "$(start | wc -c)" = "$size" ] && printf '\n[the file ends]\n' || printf '\n[the file goes on]\n'
    fi
done
more=$((count - 40))
if [ "$more" -gt 0 ]; then
    echo "--- and $more more files, of which the commonest kinds are:"
    tail -n +41 <<< "$files" | LC_ALL=C sed -E 's,^\./,,; s,[^/]*(\.[^./]*)$,*\1,; t; s,[^/]*$,*,' |
        LC_ALL=C sort | uniq -c | sort -srn | head -n 12
fi
