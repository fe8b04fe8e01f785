// A report: one job's page, from the data inside the file.
"use strict";

const [job, answer, table] = JSON.parse(document.getElementById("data").textContent);
new JobPage(async () => table).draw(job, answer);
