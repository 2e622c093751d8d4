cd '{{ folder }}' || exit
files() { find . -xdev -maxdepth 4 -name '.?*' -prune -o -type f -print 2>/dev/null | LC_ALL=C sort; }
shown=0
files | head -n 40 | while IFS= read -r file; do
    if grep -qI . "$file"; then
        echo "--- ${file#./} ($(wc -c < "$file") bytes, $(wc -l < "$file") lines)"
        if [ $((shown += 1)) -le 8 ]; then
            start() { head -n {{ lines }} "$file" | head -c {{ lines * 100 }}; }
            start
            [ "$(start | wc -c)" = "$(wc -c < "$file")" ] && echo || printf '\n[the file goes on]\n'
        fi
    else
        echo "--- ${file#./} ($(wc -c < "$file") bytes, not text)"
    fi
done
more=$(($(files | wc -l) - 40))
[ "$more" -le 0 ] || echo "--- and $more more files"
