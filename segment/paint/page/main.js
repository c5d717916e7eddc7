// The page's steps, in the order of their tabs.
import { paintStep } from "./paint.js";
import { results } from "./results.js";
import { start } from "./shell.js";

start([paintStep], [results]);
